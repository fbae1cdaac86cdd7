#include "io/narrowing.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/system.h"
#include "core/operation.h"
#include "core/sweep_weights.h"

static int64_t parts_of(bsv_type type) {
    return 1 + bsv_type_is_complex(type);
}

static bool has_underflow(bsv_type type, const void *numbers, int64_t count) {
    bool is_so = false;
    for (int64_t at = 0; at < count * parts_of(type); at++) {
        const double size = fabs(bsv_load_real(type, numbers, at));
        is_so |= size > 0 && size < FLT_MIN;
    }
    return is_so;
}

/* The size of a row or column is that of its largest entry. These are the smallest sizes other than
 * 0, and the largest size. */
typedef struct {
    double least_row, least_column, largest;
    bool has_zero_line;
} line_sizes;

typedef struct {
    const bsv_pattern *pattern; /* NULL if it is dense */
    int64_t lines, length;      /* the rows and columns of a dense matrix as it is stored */
    bsv_type type;
    const void *values;
    bsv_packing packing;
} matrix;

static double line_size(const matrix *a, bool is_row, int64_t line) {
    const bsv_pattern *pattern = a->pattern;
    int64_t first = 0, stop = is_row ? a->length : a->lines;
    if (pattern) {
        first = (is_row ? pattern->row_start : pattern->column_start)[line];
        stop = (is_row ? pattern->row_start : pattern->column_start)[line + 1];
    }
    double size = 0;
    for (int64_t k = first; k < stop; k++) {
        int64_t at = is_row ? line * a->length + k : k * a->length + line;
        if (pattern)
            at = is_row ? k : pattern->position[k];
        else if (a->packing)
            at = bsv_place_in_list(a->packing, a->lines, line, k);
        for (int64_t part = 0; part < parts_of(a->type); part++)
            size =
                fmax(size, fabs(bsv_load_real(a->type, a->values, at * parts_of(a->type) + part)));
    }
    return size;
}

/* Measures the rows and columns of one matrix. For a dense matrix that is stored by columns,
 * `least_row` and `least_column` come out swapped. */
static line_sizes measure(const bsv_problem *problem, int operand, bsv_type type,
                          const void *values) {
    const bsv_operand *size = &problem->operands[operand];
    const bool swaps = problem->options.column_major && !problem->pattern;
    const matrix a = {problem->pattern,
                      swaps ? size->columns : size->rows,
                      swaps ? size->rows : size->columns,
                      type,
                      values,
                      operand == 0 ? problem->stages.asked.packed : BSV_NOT_PACKED};
    line_sizes found = {INFINITY, INFINITY, 0, false};
    for (int64_t line = 0; line < a.lines + a.length; line++) {
        const bool is_row = line < a.lines;
        const double own = line_size(&a, is_row, is_row ? line : line - a.lines);
        double *least = is_row ? &found.least_row : &found.least_column;
        if (own > 0)
            *least = fmin(*least, own);
        found.has_zero_line |= own == 0;
        found.largest = fmax(found.largest, own);
    }
    return found;
}

/* The natural scale of the entry (i, j) is size(row i) · size(column j) / largest. The item is
 * spoiled if that can be below FLT_MIN. So is a matrix that is inverted, if a whole row or column
 * may have underflowed to zero. lstsq is exempt, because it drops a column long before the column
 * is that small. */
void bsv_judge_narrowed_matrix(const bsv_problem *problem, int operand, bsv_type type,
                               const void *stored, int64_t count, void *item) {
    if (problem->operation->factorization == BSV_SPARSE_QR || !has_underflow(type, stored, count))
        return;
    const line_sizes sizes = measure(problem, operand, problem->type, item);
    if (sizes.least_row * sizes.least_column < FLT_MIN * sizes.largest ||
        (sizes.has_zero_line && operand == bsv_inverted_operand(problem)))
        *(float *)item = NAN;
}

void bsv_mark_narrowed_rhs(bsv_type type, const void *stored, int64_t count,
                           bsv_type converted_type, void *converted) {
    const int64_t spread = parts_of(converted_type) / parts_of(type);
    for (int64_t at = 0; at < count * parts_of(type); at++) {
        const double number = ((const double *)stored)[at];
        float *narrowed = (float *)converted + spread * at;
        if (*narrowed == 0 && number != 0)
            *narrowed = number > 0 ? FLT_TRUE_MIN : -FLT_TRUE_MIN;
    }
}

/* Sets `*is_so` to whether underflow in b can spoil x. The error of an underflowed number of b,
 * divided by a small entry of A, can be an error in x that is within float32's range. */
static bsv_code loses_an_unknown(const bsv_problem *problem, const void *a, bool *is_so,
                                 bsv_error *error) {
    void *built = NULL;
    if (problem->operands[0].sweep) {
        BSV_TRY(bsv_allocate(bsv_mul(problem->operands[0].elements, bsv_type_size(BSV_COMPLEX128)),
                             &built, error));
        bsv_widen_item(problem, 0, a, built);
    }
    const line_sizes sizes =
        measure(problem, 0, built ? BSV_COMPLEX128 : problem->type, built ? built : a);
    free(built);
    const bool is_fit = problem->operation->factorization == BSV_SPARSE_QR;
    const double least = is_fit ? sizes.largest : fmin(sizes.least_row, sizes.least_column);
    *is_so = least > 0 && least < FLT_EPSILON;
    return BSV_SUCCESS;
}

bsv_code bsv_judge_narrowed_rhs(const bsv_problem *problem, const bsv_batch *batch,
                                bsv_error *error) {
    const bsv_operand *b = &problem->operands[1];
    const int64_t all_rhs = (b->is_shared ? 1 : batch->count) * b->elements;
    if (!has_underflow(problem->type, batch->operands[1], all_rhs))
        return BSV_SUCCESS;
    for (int64_t k = 0; k < batch->count; k++) {
        void *a = (char *)batch->operands[0] +
                  (problem->operands[0].is_shared ? 0 : k * bsv_operand_bytes(problem, 0));
        float *rhs = (float *)batch->operands[1] +
                     (b->is_shared ? 0 : k * b->elements * parts_of(problem->type));
        bool is_lost = false;
        if (has_underflow(problem->type, rhs, b->elements))
            BSV_TRY(loses_an_unknown(problem, a, &is_lost, error));
        if (!is_lost)
            continue;
        const bsv_sweep *sweep = problem->operands[0].sweep;
        if (!b->is_shared)
            *rhs = NAN;
        else if (sweep && sweep->axes > 0)
            *(double *)a = NAN;
        else
            *(float *)a = NAN;
    }
    float *parts = batch->operands[1];
    for (int64_t at = 0; at < all_rhs * parts_of(problem->type); at++)
        if (fabsf(parts[at]) == FLT_TRUE_MIN)
            parts[at] = copysignf(0, parts[at]);
    return BSV_SUCCESS;
}
