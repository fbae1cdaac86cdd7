/* The method `lanczos` of eigh, which is its own retry, and the verifier of its results. */
#include "linalg/cpu/phase.h"
#include "linalg/wide/verification.h"
#include "ops/eigh/op.h"
#include "ops/eigh/sparse/search.h"

_Static_assert(sizeof(bsv_search_memory) <= BSV_ALIGNMENT,
               "it must fit the part that starts as zeros");

static int first_stored(const bsv_search *search) {
    return (int)search->pencil.problem->options.subset.start;
}

static scalar *vector_of_pair(const bsv_search *search, int k) {
    return vector_at(&search->lanczos, search->pairs[k].vector);
}

/* Returns the place of row i of pair k in the stored eigenvectors. */
static int64_t place_of(const bsv_search *search, int64_t i, int k) {
    const strides at =
        strides_of(search->pencil.problem, search->pencil.n, search->wanted - first_stored(search));
    return i * at.row + (k - first_stored(search)) * at.column;
}

/* Replaces the pairs by those of the item's results, in the scale of the pencil. */
static void load_results(const bsv_search *search, const bsv_batch *item) {
    const bsv_sparse_pencil *pencil = &search->pencil;
    const bsv_problem *problem = pencil->problem;
    for (int k = first_stored(search); k < search->wanted; k++) {
        search->pairs[k].value = ldexp(
            bsv_load_real(problem->type, item->results[BSV_EIGH_VALUES], k - first_stored(search)),
            pencil->a_power - pencil->b_power);
        if (problem->options.values_only)
            continue;
        scalar *v = vector_of_pair(search, k);
        for (int64_t i = 0; i < pencil->n; i++)
            v[i] = stored_at(problem, item->results[BSV_EIGH_VECTORS], place_of(search, i, k));
        shift_all(pencil->n, v, -pencil->b_power / 2);
    }
}

/* Returns whether the results are finite as they are stored. */
static bool store_results(const bsv_search *search, const bsv_batch *item) {
    const bsv_sparse_pencil *pencil = &search->pencil;
    const bsv_problem *problem = pencil->problem;
    bool are_finite = true;
    for (int k = first_stored(search); k < search->wanted; k++) {
        are_finite &= isfinite(store_real_at(
                          problem, item->results[BSV_EIGH_VALUES], k - first_stored(search),
                          ldexp(search->pairs[k].value, pencil->b_power - pencil->a_power))) != 0;
        if (problem->options.values_only)
            continue;
        scalar *v = vector_of_pair(search, k);
        TYPED(bsv_apply_phase)(problem, pencil->n, v);
        shift_all(pencil->n, v, pencil->b_power / 2);
        for (int64_t i = 0; i < pencil->n; i++)
            are_finite &= is_finite(
                store_at(problem, item->results[BSV_EIGH_VECTORS], place_of(search, i, k), v[i]));
    }
    return are_finite;
}

/* Returns the largest |vⱼᴴB vₖ − δⱼₖ| for the stored j up to k. It is divided by Σ massᵢ |vₖᵢ|² if
 * that is above 1, because the terms of the product then cancel. */
static double skew_of(const bsv_search *search, int k) {
    const bsv_sparse_pencil *pencil = &search->pencil;
    const scalar *v = vector_of_pair(search, k);
    double terms = 0, skew = 0;
    for (int32_t i = 0; i < pencil->n; i++)
        terms += pencil->mass[i] * abs2(v[i]);
    TYPED(bsv_times_b)(pencil, v, search->lanczos.weighted);
    BLAS(gemv)
    (CblasColMajor, CblasConjTrans, pencil->n, search->lanczos.locked, BLAS_FACTOR(1),
     search->lanczos.vectors, pencil->n, search->lanczos.weighted, 1, BLAS_FACTOR(0),
     search->lanczos.parts, 1);
    for (int j = first_stored(search); j <= k; j++)
        skew = worse(skew, magnitude(search->lanczos.parts[search->pairs[j].vector] - (j == k)));
    return skew / fmax(terms, 1);
}

/* Returns the residual of the stored pairs, and leaves them in the search. */
static double residual_of(const bsv_search *search, const bsv_batch *item) {
    load_results(search, item);
    const double typical = largest_value(search, search->wanted);
    double residual = 0;
    for (int k = first_stored(search); k < search->wanted; k++) {
        const double value = search->pairs[k].value;
        residual = worse(residual, TYPED(bsv_measure_pair)(&search->pencil, value, typical,
                                                           vector_of_pair(search, k))
                                       .residual);
        residual = worse(residual, skew_of(search, k));
    }
    return residual;
}

/* The memory comes first, where a workspace starts as zeros. */
static bsv_search lay_out(const bsv_problem *problem, bsv_arena *arena) {
    bsv_search_memory *memory = bsv_arena_take(arena, 1, sizeof *memory);
    bsv_search search = TYPED(bsv_search_lay_out)(problem, arena);
    search.memory = memory;
    return search;
}

static bsv_code solve_in(const bsv_problem *problem, const bsv_batch *item, int variant,
                         void *memory, bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    bsv_search search = lay_out(problem, &arena);
    bsv_status status = BSV_PENDING;
    BSV_TRY(TYPED(bsv_search_run)(&search, item, &status, error));
    if (status == BSV_OK && !store_results(&search, item))
        status = BSV_NONFINITE;
    bsv_conclude(problem, item, status, status == BSV_OK ? residual_of(&search, item) : 0);
    return BSV_SUCCESS;
}

static void release(void *memory) {
    bsv_lu_free(&((bsv_search_memory *)memory)->lu);
}

static int64_t heap_bytes(const bsv_problem *problem) {
    return bsv_lu_bytes(problem->analysis, true, BSV_COMPLEX);
}

BSV_MEASURE_WORKSPACE(workspace_bytes, lay_out)

const bsv_cpu_implementation TYPED(bsv_eigh_lanczos) = {.workspace_bytes = workspace_bytes,
                                                        .solve = solve_in,
                                                        .heap_bytes = heap_bytes,
                                                        .release = release,
                                                        .takes_term_sizes = true};

/* ---- The verifier. Stored pairs cannot show that none is missing, so it searches again. */

static bsv_search lay_out_verifier(const bsv_problem *problem, bsv_arena *arena) {
    TYPED(bsv_verifier_lay_out)(problem, NULL, arena);
    return TYPED(bsv_search_lay_out)(problem, arena);
}

/* Returns how far the distance of a stored value is from that of the pair in its place, in units of
 * its uncertainty. Values on both sides of a target may tie, so it goes by distances. */
static double misplacement_of(const bsv_search *search, const double *stored) {
    const bsv_sparse_pencil *pencil = &search->pencil;
    const int first = first_stored(search), count = search->wanted - first;
    double *distances = search->lanczos.real_work, worst = 0;
    for (int k = 0; k < count; k++) {
        const double value = ldexp(stored[k], pencil->a_power - pencil->b_power);
        distances[k] = distance_of(search, value);
    }
    if (!is_sorted(stored, count, 1) || LAPACKE_dlasrt_work('I', count, distances) != 0)
        return NAN;
    for (int k = first; k < search->wanted; k++) {
        const bsv_found_pair *pair = &search->pairs[k];
        int place = 0;
        for (int j = first; j < search->wanted; j++)
            place += search->pairs[j].distance < pair->distance ||
                     (search->pairs[j].distance == pair->distance && j < k);
        worst = worse(worst, fabs(distances[place] - pair->distance) / uncertainty_of(search, k));
    }
    return worst;
}

static bsv_code verify(const bsv_problem *problem, const bsv_batch *item, int variant, void *memory,
                       bsv_error *error) {
    (void)variant;
    bsv_arena arena = bsv_arena_at(memory);
    const bsv_verifier space = TYPED(bsv_verifier_lay_out)(problem, item, &arena);
    bsv_search search = TYPED(bsv_search_lay_out)(problem, &arena);
    bsv_search_memory own = {0};
    search.memory = &own;
    bsv_status status = BSV_PENDING;
    const bsv_code code = TYPED(bsv_search_run)(&search, item, &status, error);
    release(&own);
    BSV_TRY(code);
    double residual =
        status == BSV_OK ? misplacement_of(&search, item->results[BSV_EIGH_VALUES]) : NAN;
    if (status == BSV_OK && !problem->options.values_only)
        residual = worse(residual, residual_of(&search, item));
    for (int i = 0; i < problem->operand_count; i++)
        residual /= TYPED(bsv_verifier_cancellation_of)(&space, i);
    conclude_verified(problem, item, residual);
    return BSV_SUCCESS;
}

BSV_MEASURE_WORKSPACE(verifier_bytes, lay_out_verifier)

const bsv_cpu_implementation TYPED(bsv_eigh_lanczos_verifier) = BSV_VERIFIER(verifier_bytes,
                                                                             verify);
