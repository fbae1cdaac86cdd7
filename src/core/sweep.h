/* A sweep is an input whose items are built from terms:
 *
 *     item = Σₜ wₜ·basisₜ.
 *
 * All items share the basis. For each item a batch holds only the weights wₜ (its coefficients), or
 * a point from which they follow. This file is plain C, so that the kernels can include it. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/point_span.h"
#include "sparse/gather.h"

/* What is needed to measure how much the terms of an item cancel. A line is a row or a column, and
 * its cancellation is the size of its terms divided by the size of their sum:
 *
 *     Σₜ |wₜ|·sizes[line, t] / maxₖ share[k]·|item[place[k]]|,
 *
 * where k runs over the entries of the line. */
typedef struct {
    int64_t count;        /* of lines; 0 for an operand whose condition is not judged */
    int64_t weights;      /* how many sizes a line has; 0 if it has one for all the terms */
    const int64_t *start; /* where each line starts in `place` and `share`, and their end */
    const int32_t *place; /* the index of each entry within an item */
    const double *share;  /* the factor with which each entry counts */
    const double *sizes;  /* of each term in each line: lines × weights */
} bsv_sweep_lines;

/* On a grid the weight of a term is a product over the axes, so the sum can be formed in two steps.
 * A *string* is the points that differ only along one `axis`, and a *plane* is the terms whose
 * lattice vectors agree along that axis. With k and r for the coordinates along the axis,
 *
 *     item = Σₚ exp(2πi k·rₚ)·partₚ,    partₚ = Σₜ exp(2πi (point·latticeₜ − k·rₚ))·basisₜ,
 *
 * where p runs over the planes, and t over the terms of one. The parts serve a whole string. They
 * are the same wherever a string is entered, so the bits of an item depend on its point alone. */
typedef struct {
    int32_t count; /* of planes; 0 if the sum is formed in one step */
    int32_t axis;
    const int32_t *start; /* where each plane starts in `terms`, and their end */
    const int32_t *terms; /* the indices of the terms, plane by plane */
    double size;          /* of all terms together, if the sweep has `sizes` */
} bsv_sweep_planes;

/* The terms of a sweep, and how their weights are found. */
typedef struct {
    int32_t terms;
    /* The number of coordinates of a point, from which wₜ = exp(2πi point·latticeₜ). It is 0 if the
     * batch holds the weights themselves. */
    int32_t axes;
    const double *lattice; /* terms × axes */
    bsv_point_grid grid;   /* has axes if the points are those of a grid */
    bsv_sweep_planes planes;
    /* Whether each term is split in two, whose weights are the real and the imaginary part of wₜ.
     * That is needed if only one triangle is stored, as its mirror image takes the conjugate
     * weight. */
    bool is_split;
    const void *basis;   /* one item for each term, or two if the terms are split */
    const double *sizes; /* of each term if the sum must be Hermitian, and otherwise NULL */
    bsv_sweep_lines lines;
    /* For a lattice whose problem has stages, Σₜ |basisₜ| for each entry. Otherwise NULL. */
    const double *entry_sizes;
    /* If this is not NULL, there is no basis. The batch holds the stored values of sparse matrices,
     * and the gather moves them to their places in an item. */
    const bsv_gather *gather;
} bsv_sweep;

/* Where the terms of a Hermitian sum cancel, as at a Dirac point, only rounding errors are left,
 * and those need not be Hermitian. So an entry is made to match its mirror image if they differ by
 * at most this many eps times Σ |wₜ|·sizeₜ. */
enum { BSV_SWEEP_NOISE_EPSILONS = 16 };

/* The weights and the sum are rounded, so by default a sweep's rcond must reach this many eps. */
enum { BSV_SWEEP_RCOND_EPSILONS = 8 };

/* Stands for the item itself, where a builder takes the coordinate to differentiate it by. */
enum { BSV_NO_DERIVATIVE = -1 };

/* Returns the number of weights of an item, which is also the number of items in the basis. */
static inline int64_t bsv_sweep_weights(const bsv_sweep *sweep) {
    return (int64_t)sweep->terms * (sweep->is_split ? 2 : 1);
}

/* Returns the product of a point's coordinate and a term's along one axis, less some whole number.
 * fma drops the whole turns exactly, so a long lattice vector loses no digits. A grid's coordinate
 * i/A was rounded, which that vector would magnify, so its product is computed from i and A. */
BSV_ANYWHERE double bsv_turns_along(const bsv_sweep *sweep, const double *point, int64_t term,
                                    int axis) {
    const double k = point[axis], r = sweep->lattice[term * sweep->axes + axis];
    if (sweep->grid.axes == 0)
        return fma(k, r, -rint(k * r));
    const double length = (double)sweep->grid.lengths[axis];
    const double index = rint(k * length), reduced = fma(-length, rint(r / length), r);
    return fma(index, reduced, -length * rint(k * reduced)) / length;
}

/* The axes that a weight covers: all, that of the planes, or all the others. */
typedef enum { BSV_WHOLE_WEIGHT, BSV_PLANE_WEIGHT, BSV_STRING_WEIGHT } bsv_weight_kind;

/* The weight exp(2πi·turns), or its derivative, which is i·rate times that. */
typedef struct {
    double turns, rate;
    bool is_derivative;
} bsv_lattice_weight;

/* Multiplies a weight of a term by its factor for one axis. If that axis is `derivative`, the
 * weight is differentiated by it. */
BSV_ANYWHERE void bsv_add_axis(const bsv_sweep *sweep, const double *point, int64_t term, int axis,
                               int derivative, bsv_lattice_weight *weight) {
    weight->turns += bsv_turns_along(sweep, point, term, axis);
    weight->turns -= rint(weight->turns);
    if (axis == derivative) {
        weight->rate = 2 * M_PI * sweep->lattice[term * sweep->axes + axis];
        weight->is_derivative = true;
    }
}

/* Returns a weight of a term, from the axes that it covers. */
BSV_ANYWHERE bsv_lattice_weight bsv_lattice_weight_of(const bsv_sweep *sweep, const double *point,
                                                      int64_t term, bsv_weight_kind kind,
                                                      int derivative) {
    bsv_lattice_weight weight = {0, 0, false};
    for (int axis = 0; axis < sweep->axes; axis++)
        if (kind == BSV_WHOLE_WEIGHT || (axis == sweep->planes.axis) == (kind == BSV_PLANE_WEIGHT))
            bsv_add_axis(sweep, point, term, axis, derivative, &weight);
    return weight;
}

/* Returns whether two points of the grid are on one string. */
BSV_ANYWHERE bool bsv_share_string(const bsv_sweep *sweep, const double *one, const double *other) {
    bool is_so = true;
    for (int axis = 0; axis < sweep->axes; axis++)
        is_so &= axis == sweep->planes.axis || one[axis] == other[axis];
    return is_so;
}
