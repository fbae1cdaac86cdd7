#include "api/plan_pattern.h"

#include <stdlib.h>

#include "sparse/front_plan.h"

/* About what is kept for each entry of a pattern: its indices as given, by rows and by columns, and
 * the move that gathers it. */
enum { ENTRY_BYTES = 40 };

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
    bsv_pattern *pattern = &(*sparse)->pattern;
    BSV_TRY(bsv_pattern_clean(&(*sparse)->stored, pattern, &(*sparse)->gather, error));
    (*sparse)->entries = pattern->count;
    (*sparse)->lacks_diagonal = bsv_pattern_lacks_diagonal(pattern);
    if (problem->operation->needs_square && !problem->stages.asked.gram && m != n)
        return BSV_FAIL(error, BSV_INVALID, "the pattern is %d x %d; %s expects square matrices",
                        pattern->rows, pattern->columns, problem->operation->name);
    return BSV_SUCCESS;
}

static bsv_pattern_form form_for(bsv_plan_pattern *const sparse[2], const bsv_problem *problem) {
    if (!sparse[0])
        return BSV_EXPANDED;
    const bool has_b = problem->operand_count > 1 && !bsv_is_rhs(problem->operation, 1);
    const bsv_sparse_facts facts = {sparse[0]->stored.rows, sparse[0]->entries, has_b && !sparse[1],
                                    has_b && sparse[1] && sparse[1]->lacks_diagonal};
    return bsv_pattern_form_of(problem, &facts);
}

bool bsv_plan_patterns_suit(bsv_plan_pattern *const sparse[2], const bsv_problem *problem) {
    for (int i = 0; i < 2; i++)
        if (sparse[i] && (!sparse[i]->is_prepared || sparse[i]->form != form_for(sparse, problem)))
            return false;
    return true;
}

/* Takes a pattern back to what cleaning gives, unless it is still that. */
static bsv_code start_again(bsv_plan_pattern *sparse, bsv_error *error) {
    if (!sparse->gathering.gather)
        return BSV_SUCCESS;
    free_prepared(sparse);
    *sparse = (bsv_plan_pattern){sparse->stored, sparse->entries, sparse->lacks_diagonal,
                                 .gathering = sparse->gathering};
    return bsv_pattern_clean(&sparse->stored, &sparse->pattern, &sparse->gather, error);
}

/* To expand the items to dense matrices, no analysis is needed. */
bsv_code bsv_plan_patterns_prepare(bsv_plan_pattern *const sparse[2], const bsv_problem *problem,
                                   bsv_error *error) {
    const bsv_pattern_form form = form_for(sparse, problem);
    bsv_gathered_pattern parts[2] = {{0}};
    for (int i = 0; i < 2; i++) {
        bsv_plan_pattern *own = sparse[i];
        if (!own)
            continue;
        BSV_TRY(start_again(own, error));
        own->gathering =
            (bsv_sweep){.terms = (int32_t)own->stored.indices_length, .gather = &own->gather};
        parts[i] = (bsv_gathered_pattern){&own->pattern, &own->gather};
    }
    if (sparse[0] && form != BSV_EXPANDED) {
        BSV_TRY(bsv_form_patterns(problem, form, parts[0], parts[1], error));
        BSV_TRY(bsv_analyze(&sparse[0]->pattern, bsv_factorization_of(problem),
                            &sparse[0]->analysis, error));
    }
    for (int i = 0; i < 2; i++) {
        bsv_plan_pattern *own = sparse[i];
        if (!own)
            continue;
        own->needs_gather =
            form == BSV_EXPANDED ||
            !bsv_gather_is_identity(&own->gather, &own->pattern, own->stored.indices_length);
        if (form == BSV_EXPANDED)
            bsv_gather_densify(&own->gather, &own->pattern, problem->options.column_major);
        own->form = form;
        own->is_prepared = true;
    }
    return BSV_SUCCESS;
}

int64_t bsv_plan_pattern_bytes(const bsv_plan_pattern *sparse) {
    if (!sparse)
        return 0;
    return sparse->stored.indices_length * ENTRY_BYTES + sparse->analysis.program.bytes +
           (sparse->analysis.tree.fronts
                ? bsv_front_tree_bytes(&sparse->analysis.tree, &sparse->pattern)
                : 0);
}

void bsv_plan_pattern_destroy(bsv_plan_pattern *sparse) {
    if (sparse)
        free_prepared(sparse);
    free(sparse);
}
