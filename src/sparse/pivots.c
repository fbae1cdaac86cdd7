#include "sparse/pivots.h"

#include <float.h>
#include <klu.h>
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/size.h"
#include "sparse/lu.h"

/* The threshold for pivoting. It is stricter than for one matrix alone, because the sample's pivots
 * must also suit the other items. */
#define SHARED_PIVOTING 0.1

/* A sample is used only if its smallest pivot is at least this fraction of its largest. */
#define LEAST_PIVOT_RATIO 1e-13

static double part_size(double complex x) {
    return fmax(fabs(creal(x)), fabs(cimag(x)));
}

static double scale_for(double largest) {
    return ldexp(1, -ilogb(fmax(largest, DBL_MIN)));
}

bool bsv_equilibrate(const bsv_pattern *pattern, const double complex *values, double *row_scale,
                     double complex *by_columns) {
    for (int32_t i = 0; i < pattern->rows; i++) {
        double largest = 0;
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++) {
            if (!isfinite(creal(values[at])) || !isfinite(cimag(values[at])))
                return false;
            largest = fmax(largest, part_size(values[at]));
        }
        row_scale[i] = scale_for(largest);
    }
    for (int32_t j = 0; j < pattern->columns; j++) {
        double largest = 0;
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++) {
            by_columns[at] = values[pattern->position[at]] * row_scale[pattern->row[at]];
            largest = fmax(largest, part_size(by_columns[at]));
        }
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++)
            by_columns[at] *= scale_for(largest);
    }
    return true;
}

/* The state of the search for a sample that can be factored. */
typedef struct {
    const bsv_pattern *pattern;
    klu_common common;
    klu_symbolic *symbolic;
    klu_numeric *numeric;
    double complex *values, *by_columns;
    double *row_scale;
} search;

/* Factors self->values. It leaves self->numeric NULL if they are not finite, are singular, or have
 * a smallest pivot below `least_ratio` times the largest. */
static bsv_code try_values(search *self, double least_ratio, bsv_error *error) {
    if (!bsv_equilibrate(self->pattern, self->values, self->row_scale, self->by_columns))
        return BSV_SUCCESS;
    self->numeric = klu_z_factor(self->pattern->column_start, self->pattern->row,
                                 (double *)self->by_columns, self->symbolic, &self->common);
    if (!self->numeric)
        return self->common.status == KLU_SINGULAR ? BSV_SUCCESS
                                                   : bsv_klu_failure(self->common.status, error);
    if (!klu_z_rcond(self->symbolic, self->numeric, &self->common) ||
        !(self->common.rcond >= least_ratio))
        klu_z_free_numeric(&self->numeric, &self->common);
    return BSV_SUCCESS;
}

static bsv_code factor_a_sample(search *self, int64_t items, bsv_sample_reader read, void *context,
                                bsv_error *error) {
    const int64_t samples = bsv_min(items, BSV_MOST_SAMPLES);
    for (int64_t sample = 0; sample < samples && !self->numeric; sample++) {
        BSV_TRY(read(context, items / samples * sample, self->values, error));
        BSV_TRY(try_values(self, LEAST_PIVOT_RATIO, error));
    }
    if (self->numeric)
        return BSV_SUCCESS;
    /* No sample will do, so take random values. The entries that the ordering puts on the diagonal
     * are made large, so that they become the pivots. */
    const bsv_pattern *pattern = self->pattern;
    for (int32_t k = 0; k < pattern->columns; k++) {
        const int32_t j = self->symbolic->Q[k];
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++)
            self->values[pattern->position[at]] =
                bsv_random_uniform(0, (uint64_t)at) +
                (pattern->row[at] == self->symbolic->P[k] ? 2.0 * pattern->rows : 0);
    }
    BSV_TRY(try_values(self, 0, error));
    return self->numeric ? BSV_SUCCESS
                         : BSV_FAIL(error, BSV_FAILED, "found no pivots for the pattern");
}

/* Compiles the program from the structure of the sample's factors. KLU's factors hold every entry
 * that these pivots can fill, whatever the values were, so that structure serves all items. */
static bsv_code compile(search *self, bsv_analysis *analysis, int64_t limit, bsv_error *error) {
    const int32_t n = self->pattern->rows;
    const klu_numeric *numeric = self->numeric;
    bsv_lu_structure lu = {.row_order = numeric->Pnum,
                           .column_order = self->symbolic->Q,
                           .l_start = bsv_indices(n + 1),
                           .l_row = bsv_indices(numeric->lnz),
                           .u_start = bsv_indices(n + 1),
                           .u_row = bsv_indices(numeric->unz)};
    double *unused = malloc((size_t)bsv_max(numeric->lnz, numeric->unz) * sizeof *unused);
    bsv_code code = BSV_SUCCESS;
    if (!lu.l_start || !lu.l_row || !lu.u_start || !lu.u_row || !unused)
        code = BSV_OUT_OF_MEMORY(error);
    else if (!klu_z_extract(self->numeric, self->symbolic, lu.l_start, lu.l_row, unused, unused,
                            lu.u_start, lu.u_row, unused, unused, NULL, NULL, NULL, NULL, NULL,
                            NULL, NULL, NULL, &self->common))
        code = bsv_klu_failure(self->common.status, error);
    free(unused);
    if (code == BSV_SUCCESS)
        code = bsv_lu_program_compile(self->pattern, &lu, limit - analysis->bytes,
                                      &analysis->program, error);
    analysis->bytes = bsv_add(analysis->bytes, analysis->program.bytes);
    free(lu.l_start);
    free(lu.l_row);
    free(lu.u_start);
    free(lu.u_row);
    return code;
}

/* Sets self->symbolic to an ordering for factoring the matrix as a whole, as the GPU does, and
 * returns the predicted number of entries in the factors.
 *
 * `blocks` is KLU's block triangular ordering, in which KLU factors only the diagonal submatrices.
 * If the whole matrix is factored, an entry outside them can fill a whole column of one. So an AMD
 * ordering of the matched matrix is taken instead, if it predicts fewer entries. `lists` is
 * workspace for the matched pattern and two permutations. */
static double order_as_one_block(search *self, const klu_symbolic *blocks, int32_t *lists) {
    const bsv_pattern *pattern = self->pattern;
    const int32_t n = pattern->rows;
    int32_t *rows = lists, *columns = rows + n, *start = columns + n, *row = start + n + 1;
    for (int32_t k = 0; k < n; k++)
        rows[blocks->P[k]] = k;
    for (int32_t k = 0; k < n; k++) {
        start[k + 1] = start[k];
        for (int32_t at = pattern->column_start[blocks->Q[k]];
             at < pattern->column_start[blocks->Q[k] + 1]; at++)
            row[start[k + 1]++] = rows[pattern->row[at]];
    }
    klu_symbolic *whole = blocks->nblocks > 1 ? klu_analyze(n, start, row, &self->common) : NULL;
    const double by_blocks = blocks->lnz + blocks->unz + (double)blocks->nzoff * blocks->maxblock;
    const double entries = whole ? fmin(whole->lnz + whole->unz, by_blocks) : by_blocks;
    for (int32_t k = 0; k < n; k++) {
        const int32_t taken = whole && entries < by_blocks ? whole->Q[k] : k;
        rows[k] = blocks->P[taken];
        columns[k] = blocks->Q[taken];
    }
    klu_free_symbolic(&whole, &self->common);
    self->symbolic =
        klu_analyze_given(n, pattern->column_start, pattern->row, rows, columns, &self->common);
    return entries;
}

bsv_code bsv_choose_pivots(bsv_analysis *analysis, int64_t items, bsv_sample_reader read,
                           void *context, int64_t limit, bsv_error *error) {
    const bsv_pattern *pattern = analysis->pattern;
    search self = {.pattern = pattern,
                   .values = calloc((size_t)pattern->count, sizeof(double complex)),
                   .by_columns = calloc((size_t)pattern->count, sizeof(double complex)),
                   .row_scale = calloc((size_t)pattern->rows, sizeof(double))};
    klu_defaults(&self.common);
    self.common.btf = 0;
    self.common.scale = BSV_SCALE_BY_ROW_SUMS;
    self.common.tol = SHARED_PIVOTING;
    int32_t *lists = bsv_indices(INT64_C(3) * pattern->rows + 1 + pattern->count);
    const double entries = lists ? order_as_one_block(&self, analysis->klu, lists) : 0;
    free(lists);
    const int64_t predicted = bsv_mul((int64_t)entries, BSV_PROGRAM_BYTES_PER_SLOT);
    bsv_code code = self.values && self.by_columns && self.row_scale && self.symbolic
                        ? BSV_SUCCESS
                        : BSV_OUT_OF_MEMORY(error);
    if (code == BSV_SUCCESS && predicted > limit) {
        analysis->bytes = bsv_add(analysis->bytes, predicted);
    } else if (code == BSV_SUCCESS) {
        code = factor_a_sample(&self, items, read, context, error);
        if (code == BSV_SUCCESS)
            code = compile(&self, analysis, limit, error);
    }
    klu_z_free_numeric(&self.numeric, &self.common);
    klu_free_symbolic(&self.symbolic, &self.common);
    free(self.values);
    free(self.by_columns);
    free(self.row_scale);
    return code;
}
