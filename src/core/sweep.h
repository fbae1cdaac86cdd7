/* A sweep's item is Σ wₜ·basisₜ, and only what gives its weights w is stored. Plain C, shared with
 * the kernels. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "sparse/gather.h"

/* The rows and columns of an item, for seeing how much its terms cancel. For a line that is the
 * size of its terms, Σ |wₜ|·sizesₜ, over the largest of its entries, each times its share. */
typedef struct {
    int64_t count;        /* 0 for an operand whose condition is not judged */
    int64_t weights;      /* for which a line has a size; 0 if it has one size, for all items */
    const int64_t *start; /* of each line's entries in the next two lists, and their end */
    const int32_t *place; /* within an item */
    const double *share;
    const double *sizes;
} bsv_sweep_lines;

typedef struct {
    int32_t terms;
    int32_t axes; /* of a point, with wₜ = exp(2πi point·latticeₜ); 0 if the weights are given */
    const double *lattice; /* terms × axes */
    /* A stored triangle's mirror takes the conjugate weight, so then each term is two, with the
     * weight's real and imaginary parts for weights. */
    bool is_split;
    const void *basis;   /* an item of the problem for each term, or two */
    const double *sizes; /* of each term, for a Hermitian sum; else NULL */
    bsv_sweep_lines lines;
    const bsv_gather *gather; /* in place of a basis: the weights are values, and this moves them */
} bsv_sweep;

/* Terms cancel, as at a Dirac point, and what is left of a Hermitian sum is then rounding. Entries
 * that differ from their mirrors by up to this many eps of Σ |wₜ|·sizeₜ are made to match. */
enum { BSV_SWEEP_NOISE_EPSILONS = 16 };

/* The weights and the sum are rounded, so by default a sweep's rcond must reach this many eps. */
enum { BSV_SWEEP_RCOND_EPSILONS = 8 };

static inline int64_t bsv_sweep_weights(const bsv_sweep *sweep) {
    return (int64_t)sweep->terms * (sweep->is_split ? 2 : 1);
}
