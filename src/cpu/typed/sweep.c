/* Builds one item of a sweep, Σ wₜ·basisₜ, as the product of the basis with the vector of weights.
 * One matrix product for a whole block would make the rounding of an item depend on where it lies
 * in the block, so each item has its own product. */
#include <string.h>

#include "core/sweep_weights.h"
#include "cpu/implementation.h"
#include "cpu/typed/entries.h"
#include "cpu/typed/lapack.h"

/* Makes each entry of the upper triangle the conjugate of its mirror image, and each diagonal entry
 * real, where they differ from that by at most `noise`. */
static void match_mirrors(const bsv_problem *problem, double noise, scalar *item) {
    const int64_t n = problem->operands[0].rows;
    const strides at = strides_of(problem, n, n);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++) {
            const scalar lower = item[i * at.row + j * at.column];
            scalar *upper = &item[j * at.row + i * at.column];
            if (is_finite(*upper) && is_finite(lower) &&
                largest_part(lower - conjugate(*upper)) <= noise)
                *upper = i == j ? real_part(lower) : conjugate(lower);
        }
}

/* Sets `item` to the sum of `count` matrices, each times its weight. */
static void add_up(int elements, int count, const scalar *matrices, const scalar *weights,
                   scalar *item) {
    /* The item is cleared here, because BLAS might clear it by multiplying by 0, which keeps a NaN.
     * BLAS might also skip a weight that is not finite, so such an item is set to NaN here. */
    const bool is_finite = isfinite(largest_of(weights, count));
    for (int at = 0; at < elements; at++)
        item[at] = is_finite ? 0 : NAN;
    if (is_finite && elements > 0) {
        BLAS(gemv)
        (CblasColMajor, CblasNoTrans, elements, count, BLAS_FACTOR(1), matrices, elements, weights,
         1, BLAS_FACTOR(1), item, 1);
    }
}

/* Builds an item in one step. Returns the size of its terms, if the sweep has sizes. */
static double add_terms(const bsv_problem *problem, const bsv_operand *operand, const void *stored,
                        int axis, scalar *weights, scalar *item) {
    const bsv_sweep *sweep = operand->sweep;
    const int count = (int)bsv_sweep_weights(sweep);
    double size = 0;
    for (int t = 0; t < count; t++) {
        weights[t] = (scalar)(axis == BSV_NO_DERIVATIVE
                                  ? bsv_sweep_weight(sweep, problem->type, stored, t)
                                  : bsv_sweep_weight_derivative(sweep, stored, t, axis));
        size += sweep->sizes ? largest_part(weights[t]) * sweep->sizes[t] : 0;
    }
    add_up((int)operand->elements, count, sweep->basis, weights, item);
    return size;
}

static scalar weight_of(const bsv_sweep *sweep, const double *point, int64_t term,
                        bsv_weight_kind kind, int axis) {
    return (scalar)bsv_lattice_weight_value(bsv_lattice_weight_of(sweep, point, term, kind, axis));
}

static void enter_string(const bsv_operand *operand, const double *point, int axis,
                         bsv_string_parts *string) {
    const bsv_sweep *sweep = operand->sweep;
    const bsv_sweep_planes *planes = &sweep->planes;
    const int64_t elements = operand->elements;
    for (int plane = 0; plane < planes->count; plane++) {
        scalar *restrict part = (scalar *)string->parts + plane * elements;
        memset(part, 0, (size_t)elements * sizeof(scalar));
        for (int at = planes->start[plane]; at < planes->start[plane + 1]; at++) {
            const int64_t term = planes->terms[at];
            const scalar *restrict basis = (const scalar *)sweep->basis + term * elements;
            const scalar weight = weight_of(sweep, point, term, BSV_STRING_WEIGHT, axis);
            const real re = real_part(weight), im = imag_part(weight);
            for (int64_t k = 0; k < elements; k++)
                part[k] += scalar_from(re * real_part(basis[k]) - im * imag_part(basis[k]),
                                       re * imag_part(basis[k]) + im * real_part(basis[k]));
        }
    }
    memcpy(string->point, point, (size_t)sweep->axes * sizeof *point);
    string->is_known = true;
}

/* Builds an item in two steps. Returns what add_terms does. */
static double add_planes(const bsv_operand *operand, const double *point, int axis,
                         bsv_sweep_space *space, scalar *item) {
    const bsv_sweep *sweep = operand->sweep;
    const bsv_sweep_planes *planes = &sweep->planes;
    bsv_string_parts *string = &space->strings[axis == BSV_NO_DERIVATIVE ? planes->axis : axis];
    if (!string->is_known || !bsv_share_string(sweep, string->point, point))
        enter_string(operand, point, axis, string);
    scalar *weights = space->weights;
    for (int plane = 0; plane < planes->count; plane++)
        weights[plane] =
            weight_of(sweep, point, planes->terms[planes->start[plane]], BSV_PLANE_WEIGHT, axis);
    add_up((int)operand->elements, planes->count, string->parts, weights, item);
    return planes->size;
}

void TYPED(bsv_cpu_build_item)(const bsv_problem *problem, int operand, const void *stored,
                               int axis, bsv_sweep_space *space, void *item) {
    const bsv_operand *own = &problem->operands[operand];
    const bsv_sweep *sweep = own->sweep;
    if (sweep->gather) {
        memset(item, 0, (size_t)own->elements * sizeof(scalar));
        bsv_gather_apply(sweep->gather, problem->type, stored, item);
        return;
    }
    const double size = sweep->planes.count > 0
                            ? add_planes(own, stored, axis, space, item)
                            : add_terms(problem, own, stored, axis, space->weights, item);
    if (sweep->sizes && axis == BSV_NO_DERIVATIVE)
        match_mirrors(problem, BSV_SWEEP_NOISE_EPSILONS * REAL_EPSILON * size, item);
}
