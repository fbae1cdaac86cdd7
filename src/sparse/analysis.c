#include "sparse/analysis.h"

#include <btf.h>
#include <cs.h>
#include <klu.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "sparse/front_plan.h"

int32_t bsv_structural_rank(int32_t rows, int32_t columns, int32_t *column_start, int32_t *row) {
    int32_t *match = bsv_indices(rows + INT64_C(5) * columns);
    double work = 0;
    const int32_t rank =
        match ? btf_maxtrans(rows, columns, column_start, row, 0, &work, match, match + rows) : -1;
    free(match);
    return rank;
}

bsv_code bsv_analyze_supernodes(bsv_analysis *analysis, bsv_error *error) {
    if (analysis->ordering.place)
        return BSV_SUCCESS;
    /* KLU has ordered A + Aᵀ by minimum degree, unless it has split the matrix or moved its rows.
     */
    const klu_symbolic *klu = analysis->klu;
    const bool is_ordered =
        klu && klu->nblocks == 1 && memcmp(klu->P, klu->Q, (size_t)klu->n * sizeof *klu->P) == 0;
    bsv_ordering ordering;
    if (bsv_order_symmetrically(analysis->pattern, is_ordered ? klu->Q : NULL, &ordering, error)) {
        free(ordering.place);
        return error->code;
    }
    analysis->ordering = ordering;
    analysis->bytes += (int64_t)sizeof(int32_t) * 3 * analysis->pattern->rows;
    return BSV_SUCCESS;
}

/* Supernodes pay once there is this much work, in all and for each entry of the factors. */
#define LEAST_SUPERNODAL_WORK 3e6
enum { LEAST_WORK_PER_ENTRY = 12 };

/* If its pivots leave the diagonal, KLU can fill a long pattern in without bound, while SuperLU
 * changes the ordering. So it also takes over from this many rows, unless there is hardly any work
 * for each. */
enum { LEAST_LONG_ROWS = 2048, LEAST_WORK_PER_ROW = 8 };

static bool is_large(const bsv_analysis *analysis) {
    const double work = analysis->multiply_adds, rows = analysis->pattern->rows;
    return (work >= LEAST_SUPERNODAL_WORK &&
            work >= LEAST_WORK_PER_ENTRY * analysis->factor_entries) ||
           (rows >= LEAST_LONG_ROWS && work >= LEAST_WORK_PER_ROW * rows);
}

/* KLU's block triangular form can save more work than supernodes, which gain at most this factor.
 */
enum { MOST_SUPERNODAL_GAIN = 8 };

static bsv_code consider_supernodes(bsv_analysis *analysis, bsv_error *error) {
    if (!is_large(analysis))
        return BSV_SUCCESS;
    BSV_TRY(bsv_analyze_supernodes(analysis, error));
    analysis->prefers_supernodes =
        analysis->ordering.multiply_adds < MOST_SUPERNODAL_GAIN * analysis->multiply_adds;
    return BSV_SUCCESS;
}

/* KLU matches rows to columns, finds the block triangular form and orders each block by AMD. */
static bsv_code analyze_lu(bsv_analysis *analysis, bsv_error *error) {
    const bsv_pattern *pattern = analysis->pattern;
    klu_common common;
    klu_defaults(&common);
    const klu_symbolic *symbolic = analysis->klu =
        klu_analyze(pattern->rows, pattern->column_start, pattern->row, &common);
    if (!symbolic)
        return BSV_FAIL(error, BSV_NO_MEMORY, "KLU cannot order the pattern: status %d",
                        common.status);
    analysis->factor_entries = symbolic->lnz + symbolic->unz + symbolic->nzoff - pattern->rows;
    analysis->multiply_adds = symbolic->est_flops / 2;
    analysis->splits_little =
        symbolic->maxblock >= pattern->rows / 4 * 3 || symbolic->nzoff <= pattern->count / 16;
    analysis->bytes += (int64_t)common.memusage;
    return consider_supernodes(analysis, error);
}

static bsv_code analyze_ldl(bsv_analysis *analysis, bsv_error *error) {
    BSV_TRY(bsv_analyze_supernodes(analysis, error));
    analysis->is_hermitian = analysis->prefers_supernodes = true;
    analysis->factor_entries = analysis->ordering.entries;
    analysis->multiply_adds = analysis->ordering.multiply_adds;
    return BSV_SUCCESS;
}

bsv_code bsv_analyze_qr(bsv_analysis *analysis, bsv_error *error) {
    const bsv_pattern *pattern = analysis->pattern;
    if (analysis->cxsparse || !bsv_has_full_column_rank(analysis))
        return BSV_SUCCESS;
    enum { ORDER_BY_AMD_OF_ATA = 3, COMPRESSED = -1 };
    const cs_di matrix = {pattern->count, pattern->rows, pattern->columns, pattern->column_start,
                          pattern->row,   NULL,          COMPRESSED};
    const cs_dis *symbolic = analysis->cxsparse = cs_di_sqr(ORDER_BY_AMD_OF_ATA, &matrix, 1);
    analysis->qr_column_place = bsv_indices(pattern->columns);
    if (!symbolic || !analysis->qr_column_place)
        return BSV_FAIL(error, BSV_NO_MEMORY, "CXSparse cannot order the pattern");
    analysis->qr_row_place = symbolic->pinv; /* with full structural rank it adds no rows */
    for (int32_t k = 0; k < pattern->columns; k++)
        analysis->qr_column_place[symbolic->q[k]] = k;
    analysis->qr_entries = symbolic->lnz + symbolic->unz;
    analysis->bytes += (int64_t)sizeof(int) * 4 * (pattern->rows + pattern->columns);
    return BSV_SUCCESS;
}

static bsv_code analyze_fit(bsv_analysis *analysis, bsv_error *error) {
    const bsv_pattern *pattern = analysis->pattern;
    BSV_TRY(bsv_fronts_analyze(pattern, &analysis->fronts, error));
    analysis->factor_entries = (double)analysis->fronts.entries;
    analysis->multiply_adds = analysis->fronts.multiply_adds;
    analysis->bytes += (int64_t)sizeof(int32_t) * 4 * ((int64_t)pattern->rows + pattern->columns);
    return bsv_analyze_qr(analysis, error);
}

bsv_code bsv_analyze(const bsv_pattern *pattern, bsv_factorization kind, bsv_analysis *analysis,
                     bsv_error *error) {
    const int64_t indices = INT64_C(3) * pattern->count + pattern->rows + pattern->columns;
    *analysis = (bsv_analysis){
        .pattern = pattern,
        .bytes = indices * (int64_t)sizeof(int32_t) + pattern->count * (int64_t)sizeof(bsv_move),
        .structural_rank = bsv_structural_rank(pattern->rows, pattern->columns,
                                               pattern->column_start, pattern->row)};
    if (analysis->structural_rank < 0)
        return BSV_OUT_OF_MEMORY(error);
    if (kind == BSV_SPARSE_QR)
        return analyze_fit(analysis, error);
    if (!bsv_has_full_column_rank(analysis))
        return BSV_SUCCESS;
    return kind == BSV_SPARSE_LU ? analyze_lu(analysis, error) : analyze_ldl(analysis, error);
}

void bsv_analysis_free(bsv_analysis *analysis) {
    klu_common common;
    klu_defaults(&common);
    klu_free_symbolic((klu_symbolic **)&analysis->klu, &common);
    bsv_fronts_free(&analysis->fronts);
    cs_di_sfree(analysis->cxsparse);
    free(analysis->ordering.place);
    free(analysis->qr_column_place);
    free(analysis->moved_rows);
    bsv_lu_program_free(&analysis->program);
    bsv_front_tree_free(&analysis->tree);
}
