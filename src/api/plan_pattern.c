#include "api/plan_pattern.h"

#include <stdlib.h>

#include "core/stages.h"

/* About what is kept for each entry of a pattern: its indices as given, by rows and by columns, and
 * the move that gathers it. */
enum { ENTRY_BYTES = 40 };

bsv_pattern_form bsv_pattern_form_of(const bsv_problem *problem) {
    if (!bsv_keeps_pattern(problem))
        return BSV_EXPANDED;
    return bsv_adds_to_a(problem) ? BSV_SPARSE_WITH_DIAGONAL : BSV_SPARSE;
}

/* Completes a pattern of which only `stored` is set. To expand its items to dense matrices, no
 * analysis is needed. */
static bsv_code prepare(bsv_plan_pattern *sparse, const bsv_problem *problem, bsv_error *error) {
    const bsv_operation *operation = problem->operation;
    const int64_t entries = sparse->stored.indices_length;
    BSV_TRY(bsv_pattern_clean(&sparse->stored, &sparse->pattern, &sparse->gather, error));
    if (operation->needs_square && !problem->stages.asked.gram &&
        sparse->pattern.rows != sparse->pattern.columns)
        return BSV_FAIL(error, BSV_INVALID, "the pattern is %d x %d; %s expects square matrices",
                        sparse->pattern.rows, sparse->pattern.columns, operation->name);
    sparse->form = bsv_pattern_form_of(problem);
    sparse->gathering = (bsv_sweep){.terms = (int32_t)entries, .gather = &sparse->gather};
    if (sparse->form == BSV_EXPANDED) {
        sparse->needs_gather = true;
        bsv_gather_densify(&sparse->gather, &sparse->pattern, problem->options.column_major);
        return BSV_SUCCESS;
    }
    if (sparse->form == BSV_SPARSE_WITH_DIAGONAL)
        BSV_TRY(bsv_pattern_add_diagonal(&sparse->pattern, &sparse->gather, error));
    sparse->needs_gather = !bsv_gather_is_identity(&sparse->gather, &sparse->pattern, entries);
    return bsv_analyze(&sparse->pattern, operation->factorization, &sparse->analysis, error);
}

static void free_prepared(bsv_plan_pattern *sparse) {
    bsv_analysis_free(&sparse->analysis);
    bsv_pattern_free(&sparse->pattern);
    free(sparse->gather.moves);
}

bsv_code bsv_plan_pattern_create(const bsv_problem *problem, int64_t m, int64_t n,
                                 const int32_t *indptr, const int32_t *indices,
                                 bsv_plan_pattern **sparse, bsv_error *error) {
    /* If indptr is malformed, its last entry does not tell how many indices there are. So no index
     * is read then, and bsv_pattern_clean reports the fault. */
    bool rises = indptr[0] == 0 || indptr[0] == 1;
    for (int64_t i = 0; i < m; i++)
        rises &= indptr[i] <= indptr[i + 1];
    const int64_t entries = rises ? indptr[m] - indptr[0] : 0;
    /* The struct is followed by indptr and then the indices, in 64 bits. */
    *sparse = calloc(1, sizeof **sparse + (size_t)(m + 1 + entries) * sizeof(int64_t));
    if (!*sparse)
        return BSV_OUT_OF_MEMORY(error);
    int64_t *wide = (int64_t *)(*sparse + 1);
    for (int64_t i = 0; i <= m + entries; i++)
        wide[i] = i <= m ? indptr[i] : indices[i - m - 1];
    (*sparse)->stored = (bsv_stored_pattern){
        m, n, false, bsv_stored_part_of(problem->options.uplo), m + 1, entries, wide, wide + m + 1};
    return prepare(*sparse, problem, error);
}

/* The members point at each other, so the new ones are made in place. */
bsv_code bsv_plan_pattern_reform(bsv_plan_pattern *sparse, const bsv_problem *problem,
                                 bsv_error *error) {
    bsv_plan_pattern old = *sparse;
    *sparse = (bsv_plan_pattern){.stored = old.stored};
    const bsv_code code = prepare(sparse, problem, error);
    free_prepared(code == BSV_SUCCESS ? &old : sparse);
    if (code != BSV_SUCCESS)
        *sparse = old;
    return code;
}

int64_t bsv_plan_pattern_bytes(const bsv_plan_pattern *sparse) {
    return sparse ? sparse->stored.indices_length * ENTRY_BYTES + sparse->analysis.program.bytes
                  : 0;
}

void bsv_plan_pattern_destroy(bsv_plan_pattern *sparse) {
    if (sparse)
        free_prepared(sparse);
    free(sparse);
}
