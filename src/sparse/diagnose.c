#include "sparse/diagnose.h"

#include <math.h>
#include <stdlib.h>

#include "sparse/lu.h"
#include "sparse/pivots.h"

#define SAY(cause, ...) bsv_append((cause)->text, sizeof(cause)->text, __VA_ARGS__)

static void find_nonfinite(const bsv_pattern *pattern, const double complex *values,
                           bsv_text *cause) {
    for (int32_t i = 0; i < pattern->rows; i++)
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            if (!isfinite(creal(values[at])) || !isfinite(cimag(values[at]))) {
                SAY(cause, "NaN or Inf in row %d, column %d", i + pattern->base,
                    pattern->column[at] + pattern->base);
                return;
            }
}

/* Describes the first row, or with `by_columns` the first column, that has no nonzero value.
 * Returns whether there is one. */
static bool find_zero_line(const bsv_pattern *pattern, const double complex *values,
                           bool by_columns, bsv_text *cause) {
    const int32_t *start = by_columns ? pattern->column_start : pattern->row_start;
    for (int32_t line = 0; line < (by_columns ? pattern->columns : pattern->rows); line++) {
        int32_t at = start[line];
        while (at < start[line + 1] && values[by_columns ? pattern->position[at] : at] == 0)
            at++;
        if (at == start[line + 1]) {
            SAY(cause, "%s %d is %s", by_columns ? "column" : "row", line + pattern->base,
                at == start[line] ? "empty" : "all zeros");
            return true;
        }
    }
    return false;
}

/* Returns the structural rank of the entries that are not zero, or −1 if memory runs out. */
static int32_t rank_of_nonzeros(const bsv_pattern *pattern, const double complex *values) {
    int32_t *start = bsv_indices(pattern->columns + 1), *row = bsv_indices(pattern->count),
            kept = 0;
    for (int32_t j = 0; start && row && j < pattern->columns; j++) {
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++)
            if (values[pattern->position[at]] != 0)
                row[kept++] = pattern->row[at];
        start[j + 1] = kept;
    }
    const int32_t rank =
        start && row ? bsv_structural_rank(pattern->rows, pattern->columns, start, row) : -1;
    free(start);
    free(row);
    return rank;
}

static bsv_code find_zero_pivot(const bsv_analysis *analysis, const double complex *values,
                                bsv_text *cause, bsv_error *error) {
    const bsv_pattern *pattern = analysis->pattern;
    double complex *scaled = calloc((size_t)pattern->count, sizeof *scaled);
    double *row_scale = calloc((size_t)pattern->rows, sizeof *row_scale);
    bsv_code code = scaled && row_scale ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
    if (code == BSV_SUCCESS && bsv_equilibrate(pattern, values, row_scale, scaled)) {
        bsv_lu lu;
        const bsv_lu_kind kind = {.is_complex = true, .pivoting = BSV_PARTIAL_PIVOTING};
        code = bsv_lu_factor(analysis, kind, scaled, &lu, error);
        if (code == BSV_SUCCESS && !lu.numeric)
            SAY(cause, "a zero pivot in column %d, which depends on other columns",
                lu.zero_pivot_column + pattern->base);
        bsv_lu_free(&lu);
    }
    free(scaled);
    free(row_scale);
    return code;
}

static bsv_code find_cause(const bsv_analysis *analysis, const double complex *values,
                           bsv_text *cause, bsv_error *error) {
    const bsv_pattern *pattern = analysis->pattern;
    const bool is_square = pattern->rows == pattern->columns;
    if ((is_square && find_zero_line(pattern, values, false, cause)) ||
        find_zero_line(pattern, values, true, cause))
        return BSV_SUCCESS;
    const int32_t rank = rank_of_nonzeros(pattern, values);
    if (rank < 0)
        return BSV_OUT_OF_MEMORY(error);
    if (rank < pattern->columns)
        SAY(cause, "%s has structural rank %d, with %d columns",
            rank == analysis->structural_rank ? "the pattern" : "without its zeros it", rank,
            pattern->columns);
    if (*cause->text || !analysis->klu || analysis->prefers_supernodes)
        return BSV_SUCCESS; /* a large matrix is not factored again for a message */
    return find_zero_pivot(analysis, values, cause, error);
}

bsv_code bsv_diagnose(const bsv_analysis *analysis, const double complex *values, bsv_status status,
                      bsv_text *cause, bsv_error *error) {
    *cause->text = '\0';
    if (status == BSV_NONFINITE)
        find_nonfinite(analysis->pattern, values, cause);
    else
        BSV_TRY(find_cause(analysis, values, cause, error));
    if (*cause->text)
        SAY(cause, " (counting from %d)", analysis->pattern->base);
    return BSV_SUCCESS;
}
