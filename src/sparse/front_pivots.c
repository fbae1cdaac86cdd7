/* The rows are moved so that the product of the diagonal is largest, and no pivot is searched for
 * after that. Refinement makes up for the growth (Li and Demmel, "Making sparse Gaussian
 * elimination scalable by static pivoting", Supercomputing, 1998). */
#include "sparse/front_pivots.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "sparse/front_plan.h"
#include "sparse/matching.h"

/* Moving rows spoils a symmetric structure. So the entries of a diagonal count 2 to these powers
 * times their size, if the pattern has all of them and if not. */
enum { WHOLE_DIAGONAL_BONUS = 10, DIAGONAL_BONUS = 1 };

/* Each level of a tree takes a launch. One with more is dissected, which makes it shallow. */
enum { MOST_LEVELS = 200 };

typedef struct {
    const bsv_pattern *pattern;
    double complex *values, *by_columns;
    double *row_scale;
    int16_t *exponents;
    int *powers;
    int32_t *work;
} matcher;

/* Matches the rows of the equilibrated values, or without `has_values` those of the pattern. */
static bool match(const matcher *self, bool has_values) {
    const bsv_pattern *pattern = self->pattern;
    const int32_t n = pattern->rows;
    const int bonus = bsv_pattern_lacks_diagonal(pattern) ? DIAGONAL_BONUS : WHOLE_DIAGONAL_BONUS;
    for (int32_t j = 0; j < n; j++) {
        int largest = BSV_ZERO_EXPONENT;
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++) {
            const double complex value = has_values ? self->by_columns[at] : 1;
            const double size = fabs(creal(value)) + fabs(cimag(value));
            self->exponents[at] = (int16_t)(size > 0 ? ilogb(size) + (pattern->row[at] == j) * bonus
                                                     : BSV_ZERO_EXPONENT);
            largest = (int)bsv_max(largest, self->exponents[at]);
        }
        self->powers[j] = 0;
        self->powers[n + j] = -largest;
    }
    const bsv_columns columns = {n, pattern};
    return bsv_scale_by_matching(columns, self->exponents, self->powers, self->powers + n,
                                 self->work);
}

static bsv_code match_a_sample(const matcher *self, int64_t items, bsv_sample_reader read,
                               void *context, bsv_error *error) {
    const int64_t samples = bsv_min(items, BSV_MOST_SAMPLES);
    for (int64_t sample = 0; sample < samples; sample++) {
        BSV_TRY(read(context, items / samples * sample, self->values, error));
        if (bsv_equilibrate(self->pattern, self->values, self->row_scale, self->by_columns) &&
            match(self, true))
            return BSV_SUCCESS;
    }
    return match(self, false) ? BSV_SUCCESS
                              : BSV_FAIL(error, BSV_FAILED, "found no pivots for the pattern");
}

bsv_code bsv_match_sample(const bsv_pattern *pattern, int64_t items, bsv_sample_reader read,
                          void *context, int32_t **moved, bsv_error *error) {
    const size_t n = (size_t)pattern->rows, count = (size_t)pattern->count;
    const matcher self = {pattern,
                          calloc(count, sizeof *self.values),
                          calloc(count, sizeof *self.by_columns),
                          calloc(n, sizeof *self.row_scale),
                          calloc(count, sizeof *self.exponents),
                          calloc(2 * n, sizeof *self.powers),
                          calloc(BSV_MATCHING_WORK_PER_ROW * n, sizeof *self.work)};
    int32_t *rows = bsv_indices(pattern->rows);
    const bsv_code code = rows && self.values && self.by_columns && self.row_scale &&
                                  self.exponents && self.powers && self.work
                              ? match_a_sample(&self, items, read, context, error)
                              : BSV_OUT_OF_MEMORY(error);
    if (code == BSV_SUCCESS)
        *moved = memcpy(rows, self.work, n * sizeof *rows);
    else
        free(rows);
    free(self.values);
    free(self.by_columns);
    free(self.row_scale);
    free(self.exponents);
    free(self.powers);
    free(self.work);
    return code;
}

bsv_code bsv_move_rows(const bsv_pattern *pattern, const int32_t *moved, bsv_pattern *result,
                       bsv_error *error) {
    const int32_t n = pattern->rows;
    *result = (bsv_pattern){n,
                            n,
                            pattern->count,
                            pattern->base,
                            bsv_indices(n + INT64_C(1)),
                            bsv_indices(pattern->count),
                            bsv_indices(n + INT64_C(1)),
                            bsv_indices(pattern->count),
                            NULL};
    if (!result->row_start || !result->column || !result->column_start || !result->row)
        return BSV_OUT_OF_MEMORY(error);
    const int32_t *start = pattern->row_start;
    for (int32_t i = 0; i < n; i++)
        result->row_start[moved[i] + 1] = start[i + 1] - start[i];
    bsv_counts_to_starts(result->row_start, n);
    for (int32_t i = 0; i < n; i++)
        memcpy(result->column + result->row_start[moved[i]], pattern->column + start[i],
               (size_t)(start[i + 1] - start[i]) * sizeof *result->column);
    bsv_transpose(n, n, result->row_start, result->column, result->column_start, result->row, NULL);
    return BSV_SUCCESS;
}

/* `ordering` belongs to the pattern `ordered`, whose rows have been `moved` unless that is NULL. */
static bsv_code plan(bsv_analysis *analysis, const bsv_pattern *ordered, const int32_t *moved,
                     const bsv_ordering *ordering, bsv_error *error) {
    bsv_front_tree *tree = &analysis->tree;
    bsv_code code = bsv_front_tree_make(analysis->pattern, moved, ordering, tree, error);
    if (code == BSV_SUCCESS && tree->level_count > MOST_LEVELS && !ordering->is_dissected) {
        bsv_ordering dissected;
        bsv_front_tree_free(tree);
        code = bsv_order_by_dissection(ordered, &dissected, error);
        if (code == BSV_SUCCESS)
            code = bsv_front_tree_make(analysis->pattern, moved, &dissected, tree, error);
        free(dissected.place);
    }
    if (code != BSV_SUCCESS)
        bsv_front_tree_free(tree);
    else
        analysis->bytes += bsv_front_tree_bytes(tree, analysis->pattern);
    return code;
}

bsv_code bsv_plan_diagonal_fronts(bsv_analysis *analysis, bsv_error *error) {
    BSV_TRY(bsv_analyze_supernodes(analysis, error));
    return plan(analysis, analysis->pattern, NULL, &analysis->ordering, error);
}

static bsv_code plan_moved(bsv_analysis *analysis, const int32_t *moved, bsv_error *error) {
    bool has_moved = false;
    for (int32_t i = 0; i < analysis->pattern->rows; i++)
        has_moved |= moved[i] != i;
    if (!has_moved)
        return bsv_plan_diagonal_fronts(analysis, error);
    bsv_pattern pattern;
    bsv_ordering ordering = {0};
    bsv_code code = bsv_move_rows(analysis->pattern, moved, &pattern, error);
    if (code == BSV_SUCCESS)
        code = bsv_order_symmetrically(&pattern, NULL, &ordering, error);
    if (code == BSV_SUCCESS)
        code = plan(analysis, &pattern, moved, &ordering, error);
    free(ordering.place);
    bsv_pattern_free(&pattern);
    return code;
}

bsv_code bsv_plan_matched_fronts(bsv_analysis *analysis, int64_t items, bsv_sample_reader read,
                                 void *context, bsv_error *error) {
    int32_t *moved = NULL;
    BSV_TRY(bsv_match_sample(analysis->pattern, items, read, context, &moved, error));
    const bsv_code code = plan_moved(analysis, moved, error);
    free(moved);
    return code;
}

int64_t bsv_front_bytes(const bsv_analysis *analysis, int halves, int64_t size, int64_t matrices) {
    const bsv_front_tree *tree = &analysis->tree;
    const int64_t numbers = halves * (tree->half_factors + tree->half_updates) + tree->entry_count;
    return bsv_add(bsv_mul(bsv_mul(numbers, size), matrices),
                   bsv_front_tree_bytes(tree, analysis->pattern));
}
