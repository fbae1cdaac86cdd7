#include "sparse/analysis.h"

#include <btf.h>
#include <cs.h>
#include <klu.h>
#include <stdlib.h>

#include "base/size.h"

int32_t bsv_structural_rank(int32_t rows, int32_t columns, int32_t *column_start, int32_t *row) {
    int32_t *match = bsv_indices(rows + INT64_C(5) * columns);
    double work = 0;
    const int32_t rank =
        match ? btf_maxtrans(rows, columns, column_start, row, 0, &work, match, match + rows) : -1;
    free(match);
    return rank;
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
    analysis->bytes += (int64_t)common.memusage;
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
    if (!analysis->klu) {
        analysis->factor_entries = analysis->qr_entries;
        analysis->multiply_adds = 2 * symbolic->lnz * symbolic->unz / pattern->columns;
    }
    return BSV_SUCCESS;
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
    if (!bsv_has_full_column_rank(analysis))
        return BSV_SUCCESS;
    return kind == BSV_SPARSE_LU ? analyze_lu(analysis, error) : bsv_analyze_qr(analysis, error);
}

void bsv_analysis_free(bsv_analysis *analysis) {
    klu_common common;
    klu_defaults(&common);
    klu_free_symbolic((klu_symbolic **)&analysis->klu, &common);
    cs_di_sfree(analysis->cxsparse);
    free(analysis->qr_column_place);
    bsv_lu_program_free(&analysis->program);
}
