/* LU in the compact form of Doolittle and Crout, in which pivot k finishes row k of U and column k
 * of L, each entry as one sum over p < k:
 *
 *     U[k,j] =  A[k,j] − Σ L[k,p]·U[p,j]
 *     L[i,k] = (A[i,k] − Σ L[i,p]·U[p,k]) / U[k,k]
 *
 * See Higham, "Accuracy and Stability of Numerical Algorithms", 2nd edition, SIAM, 2002. */
#include "sparse/program.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/size.h"
#include "sparse/triangle.h"

/* The state of one compilation. It passes over the pivots twice: to count the terms, and then to
 * write them. */
typedef struct {
    bsv_triangle l_rows, l_columns, u_rows, u_columns;
    int32_t pivots;              /* the first slot of the diagonal */
    int32_t *in_row, *in_column; /* for each p, the slot of L[k,p] and of U[p,k], plus 1; else 0 */
    int32_t *depth;              /* of each pivot: the longest chain of pivots that it waits for */
    bsv_steps_builder builder;   /* while its `steps` is NULL, terms are only counted */
    int64_t term_count;
} compiler;

static void drop_diagonal(int32_t n, int32_t *start, int32_t *index) {
    int32_t kept = 0;
    for (int32_t k = 0, at = 0; k < n; k++) {
        for (; at < start[k + 1]; at++)
            if (index[at] != k)
                index[kept++] = index[at];
        start[k + 1] = kept;
    }
}

static void number_slots(bsv_triangle *triangle, int32_t first) {
    for (int32_t at = 0; at < triangle->start[triangle->n]; at++)
        triangle->slot[at] = first + at;
}

/* Lists L and U both by rows and by columns, and numbers their slots. Transposing sorts the lists.
 * U is transposed once more than L, because its slots are numbered by columns. */
static bsv_code list_factors(compiler *self, int32_t n, const bsv_lu_structure *structure,
                             bsv_error *error) {
    const bsv_triangle l = {n, structure->l_start, structure->l_row, NULL};
    const bsv_triangle u = {n, structure->u_start, structure->u_row, NULL};
    drop_diagonal(n, l.start, l.index);
    drop_diagonal(n, u.start, u.index);
    self->pivots = l.start[n] + u.start[n];
    BSV_TRY(bsv_triangle_transpose(&l, &self->l_rows, error));
    number_slots(&self->l_rows, 0);
    BSV_TRY(bsv_triangle_transpose(&self->l_rows, &self->l_columns, error));
    BSV_TRY(bsv_triangle_transpose(&u, &self->u_rows, error));
    BSV_TRY(bsv_triangle_transpose(&self->u_rows, &self->u_columns, error));
    number_slots(&self->u_columns, l.start[n]);
    bsv_triangle_free(&self->u_rows);
    BSV_TRY(bsv_triangle_transpose(&self->u_columns, &self->u_rows, error));
    self->in_row = bsv_indices(n);
    self->in_column = bsv_indices(n);
    self->depth = bsv_indices(n);
    return self->in_row && self->in_column && self->depth ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

/* Returns the place of the first entry of list `k` whose index is at least `index`. */
static int32_t find(const bsv_triangle *triangle, int32_t k, int32_t index) {
    int32_t low = triangle->start[k], high = triangle->start[k + 1];
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (triangle->index[middle] < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_term(compiler *self, int32_t left, int32_t right, int32_t length) {
    bsv_steps *steps = self->builder.steps;
    if (length > 0 && steps)
        steps->terms[steps->term_count++] = bsv_make_term(left, right, length);
    self->term_count += length > 0;
}

/* Adds the task that subtracts a sum from the slot `target`. The sum runs over the p in [least, k)
 * that are both in list `line` of `triangle` and in `marked`. Products whose slots are consecutive
 * are merged into one term. */
static void add_sum(compiler *self, const bsv_triangle *triangle, int32_t line,
                    const int32_t *marked, int32_t least, int32_t k, int32_t target) {
    const int64_t first_term = self->term_count;
    int32_t left = 0, right = 0, length = 0;
    for (int32_t at = find(triangle, line, least);
         at < triangle->start[line + 1] && triangle->index[at] < k; at++) {
        const int32_t partner = marked[triangle->index[at]] - 1;
        if (partner < 0)
            continue;
        if (partner != left + length || triangle->slot[at] != right + length ||
            length == BSV_LONGEST_TERM) {
            add_term(self, left, right, length);
            left = partner;
            right = triangle->slot[at];
            length = 0;
        }
        length++;
    }
    add_term(self, left, right, length);
    if (self->builder.steps)
        bsv_steps_add(&self->builder, 2 * self->depth[k], target,
                      target >= self->pivots ? BSV_INVERT : BSV_NO_SCALE, first_term);
}

/* Writes the slots of list k, plus 1, to `marks`, or clears them if `on` is false. It also sets the
 * depth of pivot k. Returns the least index in the list, or k if the list is empty. */
static int32_t mark(compiler *self, const bsv_triangle *triangle, int32_t k, bool on,
                    int32_t *marks) {
    for (int32_t at = triangle->start[k]; at < triangle->start[k + 1]; at++) {
        marks[triangle->index[at]] = on ? triangle->slot[at] + 1 : 0;
        self->depth[k] = (int32_t)bsv_max(self->depth[k], self->depth[triangle->index[at]] + 1);
    }
    return triangle->start[k] < triangle->start[k + 1] ? triangle->index[triangle->start[k]] : k;
}

/* Adds the tasks of pivot k. They take two levels: first all its sums, and then the division of its
 * column of L. */
static void add_pivot(compiler *self, int32_t k) {
    const bsv_triangle *row = &self->u_rows, *column = &self->l_columns;
    const int32_t least_in_row = mark(self, &self->l_rows, k, true, self->in_row);
    const int32_t least_in_column = mark(self, &self->u_columns, k, true, self->in_column);
    add_sum(self, &self->u_columns, k, self->in_row, least_in_row, k, self->pivots + k);
    for (int32_t at = row->start[k]; at < row->start[k + 1]; at++)
        add_sum(self, &self->u_columns, row->index[at], self->in_row, least_in_row, k,
                row->slot[at]);
    for (int32_t at = column->start[k]; at < column->start[k + 1]; at++) {
        add_sum(self, &self->l_rows, column->index[at], self->in_column, least_in_column, k,
                column->slot[at]);
        if (self->builder.steps)
            bsv_steps_add(&self->builder, 2 * self->depth[k] + 1, column->slot[at],
                          self->pivots + k, self->term_count);
    }
    mark(self, &self->l_rows, k, false, self->in_row);
    mark(self, &self->u_columns, k, false, self->in_column);
}

static void add_pivots(compiler *self) {
    self->term_count = 0;
    for (int32_t k = 0; k < self->l_rows.n; k++)
        add_pivot(self, k);
}

/* Finds the slot of each entry of A, and the place of each row and column in the order of the
 * pivots. */
static bsv_code place_entries(const compiler *self, const bsv_pattern *pattern,
                              const bsv_lu_structure *structure, bsv_lu_program *program,
                              bsv_error *error) {
    program->slot = bsv_indices(pattern->count);
    program->row_place = bsv_indices(pattern->rows);
    program->column_place = bsv_indices(pattern->rows);
    if (!program->slot || !program->row_place || !program->column_place)
        return BSV_OUT_OF_MEMORY(error);
    for (int32_t k = 0; k < pattern->rows; k++) {
        program->row_place[structure->row_order[k]] = k;
        program->column_place[structure->column_order[k]] = k;
    }
    for (int32_t row = 0; row < pattern->rows; row++)
        for (int32_t at = pattern->row_start[row]; at < pattern->row_start[row + 1]; at++) {
            const int32_t i = program->row_place[row],
                          j = program->column_place[pattern->column[at]];
            if (i == j)
                program->slot[at] = self->pivots + i;
            else if (i > j)
                program->slot[at] = self->l_rows.slot[find(&self->l_rows, i, j)];
            else
                program->slot[at] = self->u_columns.slot[find(&self->u_columns, j, i)];
        }
    return BSV_SUCCESS;
}

static bsv_code compile(compiler *self, const bsv_pattern *pattern,
                        const bsv_lu_structure *structure, int64_t limit, bsv_lu_program *program,
                        bsv_error *error) {
    enum { BYTES_PER_ROW = 4 * 16 + 40 };
    const int32_t n = pattern->rows;
    program->slots = (int64_t)structure->l_start[n] + structure->u_start[n] - n;
    if (program->slots >> BSV_TERM_INDEX_BITS)
        return BSV_FAIL(error, BSV_INVALID,
                        "the factors have %" PRId64
                        " entries, and lu serves 2^%d; use --device cpu",
                        program->slots, BSV_TERM_INDEX_BITS);
    BSV_TRY(list_factors(self, n, structure, error));
    add_pivots(self);
    if (self->term_count > UINT32_MAX)
        return BSV_FAIL(error, BSV_INVALID,
                        "the factors take more steps than lu counts; use --device cpu");
    program->bytes = self->term_count * (int64_t)sizeof(bsv_term) +
                     program->slots * BSV_PROGRAM_BYTES_PER_SLOT + (int64_t)n * BYTES_PER_ROW +
                     pattern->count * (int64_t)sizeof(int32_t);
    if (program->bytes > limit)
        return BSV_SUCCESS;

    bsv_steps *steps = program->steps;
    const bsv_code code =
        bsv_steps_begin(&self->builder, &steps[BSV_FACTOR], program->slots + self->l_rows.start[n],
                        self->term_count, error);
    if (code == BSV_SUCCESS)
        add_pivots(self);
    BSV_TRY(bsv_steps_finish(&self->builder, code, error));
    BSV_TRY(bsv_triangle_solve_steps(&self->l_rows, true, -1, &steps[BSV_SOLVE_L], error));
    BSV_TRY(
        bsv_triangle_solve_steps(&self->u_rows, false, self->pivots, &steps[BSV_SOLVE_U], error));
    BSV_TRY(bsv_triangle_solve_steps(&self->u_columns, true, self->pivots, &steps[BSV_SOLVE_UT],
                                     error));
    BSV_TRY(bsv_triangle_solve_steps(&self->l_columns, false, -1, &steps[BSV_SOLVE_LT], error));
    return place_entries(self, pattern, structure, program, error);
}

bsv_code bsv_lu_program_compile(const bsv_pattern *pattern, const bsv_lu_structure *structure,
                                int64_t limit, bsv_lu_program *program, bsv_error *error) {
    compiler self = {0};
    const bsv_code code = compile(&self, pattern, structure, limit, program, error);
    bsv_triangle_free(&self.l_rows);
    bsv_triangle_free(&self.l_columns);
    bsv_triangle_free(&self.u_rows);
    bsv_triangle_free(&self.u_columns);
    free(self.in_row);
    free(self.in_column);
    free(self.depth);
    return code;
}

void bsv_lu_program_free(bsv_lu_program *program) {
    free(program->slot);
    free(program->row_place);
    free(program->column_place);
    for (bsv_steps *steps = program->steps; steps < program->steps + BSV_STEPS_COUNT; steps++) {
        free(steps->level_start);
        free(steps->tasks);
        free(steps->terms);
    }
}
