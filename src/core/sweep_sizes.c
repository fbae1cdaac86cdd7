#include "core/sweep_sizes.h"

#include <math.h>
#include <stdlib.h>

#include "core/operation.h"
#include "core/sweep_weights.h"

/* Returns the magnitude of element `at` of an array. */
static double size_at(bsv_type type, const void *array, int64_t at) {
    if (!bsv_type_is_complex(type))
        return fabs(bsv_load_real(type, array, at));
    return hypot(bsv_load_real(type, array, 2 * at), bsv_load_real(type, array, 2 * at + 1));
}

void bsv_sweep_term_sizes(const bsv_problem *problem, int operand, const void *stored,
                          void *sizes) {
    const bsv_sweep *sweep = problem->operands[operand].sweep;
    const int64_t elements = problem->operands[operand].elements;
    const int64_t parts = 1 + bsv_type_is_complex(problem->type);
    bsv_fill(problem->type, sizes, elements, 0, 0);
    for (int64_t term = 0; term < bsv_sweep_weights(sweep); term++) {
        const double weight = cabs(bsv_sweep_weight(sweep, problem->type, stored, term));
        for (int64_t at = 0; at < elements; at++)
            bsv_store_real(problem->type, sizes, parts * at,
                           bsv_load_real(problem->type, sizes, parts * at) +
                               weight * size_at(problem->type, sweep->basis, term * elements + at));
    }
}

/* The terms of one operand. Its lines are the rows, and then the columns. */
typedef struct {
    const bsv_problem *problem;
    const bsv_sweep *sweep;
    const bsv_pattern *pattern; /* NULL if it is dense */
    int64_t rows, columns, elements;
} terms;

/* Returns the magnitude of element `at` of one term's basis. */
static double term_entry(const terms *self, int64_t term, int64_t at) {
    return size_at(self->problem->type, self->sweep->basis, term * self->elements + at);
}

/* Returns the index from which entry (i, j) of a dense item is read, or −1 if it counts as zero. */
static int64_t dense_place(const terms *self, int64_t i, int64_t j) {
    const bsv_options *options = &self->problem->options;
    const bsv_uplo read = bsv_triangle_read(self->problem, 0);
    const bool is_unread = (read == BSV_UPLO_LOWER && i < j) || (read == BSV_UPLO_UPPER && i > j);
    if (is_unread && options->uplo == BSV_UPLO_BOTH)
        return -1;
    const int64_t row = is_unread ? j : i, column = is_unread ? i : j;
    return options->column_major ? row + column * self->rows : row * self->columns + column;
}

/* Lists the entries of each line in `start` and `place`. It writes the row of each entry to
 * `share`, where weigh_entries then replaces it. */
static void list_lines(const terms *self, int64_t *start, int32_t *place, double *share) {
    const bsv_pattern *pattern = self->pattern;
    int64_t listed = 0;
    for (int64_t line = 0; line < self->rows + self->columns; line++) {
        const bool is_row = line < self->rows;
        const int64_t own = is_row ? line : line - self->rows;
        int64_t first = 0, stop = is_row ? self->columns : self->rows;
        if (pattern) {
            first = (is_row ? pattern->row_start : pattern->column_start)[own];
            stop = (is_row ? pattern->row_start : pattern->column_start)[own + 1];
        }
        start[line] = listed;
        for (int64_t k = first; k < stop; k++) {
            int64_t at = 0, row = own;
            if (!is_row)
                row = pattern ? pattern->row[k] : k;
            if (pattern)
                at = is_row ? k : pattern->position[k];
            else
                at = dense_place(self, row, is_row ? k : own);
            if (at < 0)
                continue;
            place[listed] = (int32_t)at;
            share[listed++] = (double)row;
        }
    }
    start[self->rows + self->columns] = listed;
}

/* Returns the size of one term in one line: the largest of its entries, each times its share. */
static double largest_entry(const terms *self, const bsv_sweep_lines *lines, int64_t line,
                            int64_t term) {
    double largest = 0;
    for (int64_t k = lines->start[line]; k < lines->start[line + 1]; k++)
        largest = fmax(largest, lines->share[k] * term_entry(self, term, lines->place[k]));
    return largest;
}

/* Sets the share of each entry. In a row it is 1. In a column it is the reciprocal of the size of
 * the entry's row, because a large row would otherwise hide what cancels in the rest of the column.
 * The size of a row is summed over the terms, each scaled to a largest entry of 1. `row_size` is
 * workspace that holds zeros. */
static void weigh_entries(const terms *self, const bsv_sweep_lines *lines, double *share,
                          double *row_size) {
    for (int64_t k = 0; k < lines->start[self->rows]; k++)
        share[k] = 1;
    for (int64_t term = 0; term < bsv_sweep_weights(self->sweep); term++) {
        double whole = 0;
        for (int64_t i = 0; i < self->rows; i++)
            whole = fmax(whole, largest_entry(self, lines, i, term));
        for (int64_t i = 0; whole > 0 && i < self->rows; i++)
            row_size[i] += largest_entry(self, lines, i, term) / whole;
    }
    for (int64_t k = lines->start[self->rows]; k < lines->start[lines->count]; k++) {
        const double size = row_size[(int64_t)share[k]];
        share[k] = size > 0x1p-100 ? 1 / size : 0x1p100;
    }
}

/* Returns the size of all terms together in one line. The weights from a lattice have magnitude 1,
 * so this size serves every item. */
static double largest_sum(const terms *self, const bsv_sweep_lines *lines, int64_t line) {
    double largest = 0;
    for (int64_t k = lines->start[line]; k < lines->start[line + 1]; k++) {
        double sum = 0;
        for (int64_t term = 0; term < bsv_sweep_weights(self->sweep); term++)
            sum += term_entry(self, term, lines->place[k]);
        largest = fmax(largest, lines->share[k] * sum);
    }
    return largest;
}

static bsv_code measure_lines(const terms *self, bsv_sweep_lines *lines, bsv_error *error) {
    const int64_t count = self->rows + self->columns;
    const int64_t weights = self->sweep->axes > 0 ? 0 : bsv_sweep_weights(self->sweep);
    int64_t *start = calloc((size_t)count + 1, sizeof *start);
    int32_t *place = calloc(2 * (size_t)self->elements + 1, sizeof *place);
    double *share = calloc(2 * (size_t)self->elements + 1, sizeof *share);
    double *sizes = calloc((size_t)bsv_mul(count, bsv_max(weights, 1)), sizeof *sizes);
    *lines = (bsv_sweep_lines){count, weights, start, place, share, sizes};
    if (!start || !place || !share || !sizes)
        return BSV_OUT_OF_MEMORY(error);
    list_lines(self, start, place, share);
    weigh_entries(self, lines, share, sizes);
    for (int64_t line = 0; line < count; line++) {
        if (weights == 0)
            sizes[line] = largest_sum(self, lines, line);
        for (int64_t term = 0; term < weights; term++)
            sizes[line * weights + term] = largest_entry(self, lines, line, term);
    }
    return BSV_SUCCESS;
}

static int compare_sizes(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* Sets the size of each term, which is its largest entry, but at most the size of the median
 * nonzero row. Without that cap, a large penalty in one entry would let any asymmetry of the other
 * entries pass for rounding noise. */
static bsv_code measure_terms(const terms *self, bsv_sweep *sweep, bsv_error *error) {
    double *sizes = calloc((size_t)sweep->terms, sizeof *sizes);
    double *row_size = calloc((size_t)self->rows, sizeof *row_size);
    sweep->sizes = sizes;
    for (int64_t term = 0; sizes && row_size && term < sweep->terms; term++)
        for (int64_t at = 0; at < self->elements; at++) {
            const double size = term_entry(self, term, at);
            sizes[term] = fmax(sizes[term], size);
            row_size[at / self->rows] = fmax(row_size[at / self->rows], size);
        }
    if (!sizes || !row_size) {
        free(row_size);
        return BSV_OUT_OF_MEMORY(error);
    }
    qsort(row_size, (size_t)self->rows, sizeof *row_size, compare_sizes);
    int64_t zeros = 0;
    while (zeros < self->rows - 1 && row_size[zeros] == 0)
        zeros++;
    for (int64_t term = 0; term < sweep->terms; term++)
        sizes[term] = fmin(sizes[term], row_size[(zeros + self->rows) / 2]);
    free(row_size);
    return BSV_SUCCESS;
}

static bsv_code measure_entries(const terms *self, bsv_sweep *sweep, bsv_error *error) {
    double *sizes = calloc((size_t)self->elements + 1, sizeof *sizes);
    sweep->entry_sizes = sizes;
    if (!sizes)
        return BSV_OUT_OF_MEMORY(error);
    for (int64_t term = 0; term < bsv_sweep_weights(sweep); term++)
        for (int64_t at = 0; at < self->elements; at++)
            sizes[at] += term_entry(self, term, at);
    return BSV_SUCCESS;
}

bsv_code bsv_sweep_measure(const bsv_problem *problem, int operand, bsv_sweep *sweep,
                           bsv_error *error) {
    const bsv_operand *size = &problem->operands[operand];
    const terms self = {problem,    sweep,         problem->pattern,
                        size->rows, size->columns, size->elements};
    const bsv_stage_options *asked = &problem->stages.asked;
    const bool is_built_further = operand == 0 && problem->stages.builds;
    if (bsv_screens_hermitian(problem) && !(is_built_further && (asked->gram || asked->packed)))
        BSV_TRY(measure_terms(&self, sweep, error));
    if (operand == 0 && sweep->axes > 0 && bsv_has_stages(problem))
        BSV_TRY(measure_entries(&self, sweep, error));
    if (operand == bsv_inverted_operand(problem) && !is_built_further)
        BSV_TRY(measure_lines(&self, &sweep->lines, error));
    return BSV_SUCCESS;
}

void bsv_sweep_free_sizes(bsv_sweep *sweep) {
    free((void *)sweep->sizes);
    free((void *)sweep->entry_sizes);
    free((void *)sweep->lines.start);
    free((void *)sweep->lines.place);
    free((void *)sweep->lines.share);
    free((void *)sweep->lines.sizes);
}
