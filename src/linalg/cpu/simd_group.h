/* What the `simd` methods share. A group is up to LANES items, one in each lane of a SIMD vector.
 * The lanes give results only for ordinary items. An item that is extremely large or small, or that
 * fails a test or nearly does, is solved again by the method `lapack`. So every status other than
 * `ok` comes from `lapack`. */
#pragma once

#include "cpu/blas.h"
#include "cpu/implementation.h"
#include "cpu/instruction_set.h"
#include "cpu/simd/lanes.h"
#include "cpu/solver.h"
#include "linalg/cpu/grading.h"

enum { MAX_SIZE = BSV_SIMD_MAX_SIZE, WIDEST_VECTOR_BYTES = 64 };

/* The stored operand of each lane's item. */
typedef struct {
    const scalar *items[LANES];
} lane_sources;

/* Returns where each lane finds `operand`. Spare lanes repeat the last item of the group. */
static inline lane_sources sources_of(const bsv_problem *problem, const bsv_batch *group,
                                      int operand) {
    const int64_t step =
        problem->operands[operand].is_shared ? 0 : problem->operands[operand].elements;
    lane_sources sources;
    for (int lane = 0; lane < LANES; lane++)
        sources.items[lane] = (const scalar *)group->operands[operand] +
                              step * (lane < group->count ? lane : group->count - 1);
    return sources;
}

/* Returns stored element `at` of every lane's item. */
static inline scalars load_entry(const lane_sources *sources, int64_t at) {
    scalars entry = from_reals(each(0));
    for (int lane = 0; lane < LANES; lane++) {
        entry.re[lane] = real_part(sources->items[lane][at]);
        IF_IMAGINARY(entry.im[lane] = imag_part(sources->items[lane][at]);)
    }
    return entry;
}

/* Writes both triangles of each item's Hermitian matrix to `a`, as bsv_load_hermitian does. It sets
 * `*scale`, but leaves it to the caller to apply. Returns the lanes whose items are ordinary. */
static inline mask load_hermitian(const bsv_problem *problem, const bsv_batch *group, int n,
                                  scalars a[][MAX_SIZE], reals *scale) {
    const bsv_uplo uplo = problem->options.uplo;
    const strides at = strides_of(problem, n, n);
    const lane_sources sources = sources_of(problem, group, 0);
    reals largest = {0}, gap = {0}, least_diagonal = each(INFINITY);
    for (int i = 0; i < n; i++)
        for (int j = uplo == BSV_UPLO_UPPER ? i : 0; j <= (uplo == BSV_UPLO_LOWER ? i : n - 1);
             j++) {
            a[i][j] = load_entry(&sources, i * at.row + j * at.column);
            largest = larger(largest, largest_parts(a[i][j]));
        }
    *scale = unit_scales(largest);
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            const scalars entry = uplo == BSV_UPLO_UPPER ? mirrored(a[j][i]) : a[i][j];
            if (uplo == BSV_UPLO_BOTH)
                gap = larger(gap, largest_parts(minus(entry, mirrored(a[j][i]))));
            if (i == j)
                least_diagonal = smaller(least_diagonal, entry.re);
            a[j][i] = mirrored(entry);
            a[i][j] = i == j ? from_reals(entry.re) : entry;
        }
    /* The asymmetry `gap` is harmless to a row of at least this size. The modulus of a complex
     * difference may be √2 times its larger part, hence the 0.7. */
    const reals least_size = gap / (real)(0.7 * bsv_hermitian_tolerance(problem));
    mask is_ordinary =
        is_within(largest, REAL_EPSILON * REAL_EPSILON / REAL_MIN) & (least_size <= largest);
    const mask has_small_diagonal = is_ordinary & (least_diagonal < least_size);
    for (int lane = 0; any(has_small_diagonal) && lane < LANES; lane++)
        if (has_small_diagonal[lane] &&
            may_hide_asymmetry(problem, sources.items[lane], largest[lane], gap[lane]))
            is_ordinary[lane] = 0;
    return is_ordinary;
}

/* Makes the component of `vector` that the phase rule selects real and positive. Returns the
 * factor by which it has multiplied the vector. */
static inline scalars apply_phase(bsv_phase rule, int n, scalars *vector) {
    reals largest = {0};
    for (int i = 0; i < n; i++)
        largest = larger(largest, squares(vector[i]));
    largest *= rule == BSV_PHASE_LARGEST ? (real)(BSV_PHASE_TIE * BSV_PHASE_TIE) : REAL_EPSILON;
    scalars pivot = vector[0];
    mask place = {0};
    for (int step = 0; step < n; step++) {
        const int i = rule == BSV_PHASE_LAST ? step : n - 1 - step;
        const mask serves = squares(vector[i]) >= largest;
        pivot = pick_scalars(serves, vector[i], pivot);
        place = (place & ~serves) | (i & serves);
    }
    const reals size = magnitudes(pivot);
    const scalars turn = SCALARS(pivot.re / size, -pivot.im / size);
    /* Adding 0 drops the sign of a zero, which the other lanes' iterations may have changed. */
    for (int i = 0; i < n; i++)
        vector[i] = pick_scalars(place == i, from_reals(size),
                                 plus(times(vector[i], turn), from_reals(each(0))));
    return turn;
}

/* Returns the size of a workspace that holds `lanes_bytes` for the lanes, followed by the workspace
 * of `lapack`. The lanes' part is sized for the widest SIMD vectors, so that the figure of a dry
 * run holds on every node. Only the memory for the group that a sweep builds depends on the
 * processor. */
static inline int64_t bytes_with_lapack(int64_t lanes_bytes, const bsv_cpu_implementation *lapack,
                                        const bsv_problem *problem) {
    bsv_arena arena = {0};
    bsv_arena_take(&arena, lanes_bytes, WIDEST_VECTOR_BYTES / BSV_VECTOR_BYTES);
    return bsv_add(arena.used, lapack->workspace_bytes(problem, lapack->variant));
}

/* Marks as ok each item whose lane is ordinary and whose `residual` is within the tolerance, and
 * solves every other item by `lapack`. The lanes' arrays must already have been taken from `arena`,
 * as `lapack` uses the memory that follows them. */
static inline bsv_code conclude_group(const bsv_cpu_implementation *lapack,
                                      const bsv_problem *problem, const bsv_batch *group,
                                      mask is_ordinary, reals residual, bsv_arena arena,
                                      bsv_error *error) {
    for (int lane = 0; lane < group->count; lane++) {
        if (is_ordinary[lane] && (float)residual[lane] <= problem->options.tolerance) {
            group->status[lane] = BSV_OK;
            if (group->residual)
                group->residual[lane] = (float)residual[lane];
            continue;
        }
        const bsv_batch item = bsv_batch_slice(problem, group, lane, 1);
        BSV_TRY(bsv_blas_enter(error));
        const bsv_code code =
            lapack->solve(problem, &item, lapack->variant, arena.base + arena.used, error);
        bsv_blas_leave();
        BSV_TRY(code);
    }
    return BSV_SUCCESS;
}
