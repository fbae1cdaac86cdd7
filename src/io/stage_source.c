#include "io/stage_source.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "core/stage_values.h"

enum { MOST_ROWS = 1 << 26 };

bsv_code bsv_stage_source_open(bsv_source *source, bsv_resolver *resolver,
                               const bsv_input_request *request, int input, bsv_problem *problem,
                               bsv_error *error) {
    if (bsv_source_open_array(source, resolver, request->file,
                              bsv_stage_input_path(&request->stages, input), error))
        return bsv_error_prefix(error, "--%s", bsv_stage_input_name(input));
    /* MATLAB has at least two axes, so its numbers and columns come with axes that mean nothing. */
    bsv_shape *shape = &source->array.shape;
    const bool holds_numbers = input != BSV_OFFSET && input != BSV_PROJECT;
    if (source->column_major && holds_numbers && shape->rank == 2 && shape->dims[0] == 1)
        *shape = bsv_shape_trailing(shape, shape->dims[1] == 1 ? 0 : 1);
    const bool by_columns = request->order == BSV_ORDER_AUTO ? source->column_major != NULL
                                                             : request->order == BSV_ORDER_COLUMN;
    problem->operands[input] =
        (bsv_operand){.is_given = true, .column_major = by_columns, .type = source->array.type};
    return BSV_SUCCESS;
}

/* Returns the dimension of the rows or the columns of the matrix that is solved, or "". */
static const char *matrix_dimension(const bsv_source *a, const bsv_problem *problem,
                                    bool of_columns) {
    const bsv_gram gram = problem->stages.asked.gram;
    const int first = problem->operands[0].batch.rank;
    if (gram)
        of_columns = gram == BSV_GRAM_COLUMNS;
    return problem->stages.asked.packed
               ? ""
               : a->dimensions[first + (of_columns != problem->options.column_major)].text;
}

/* Refuses an input that has a dimension of A's matrix, but not as its own rows or columns. */
static bsv_code refuse_turned(const bsv_source *source, const bsv_source *a,
                              const bsv_problem *problem, int input, bsv_error *error) {
    const bsv_operand *own = &problem->operands[input];
    const char *rows = matrix_dimension(a, problem, false),
               *columns = matrix_dimension(a, problem, true);
    const int rank = source->array.shape.rank;
    const int of_rows = own->column_major ? rank - 1 : own->batch.rank;
    for (int axis = 0; own->is_given && input != BSV_SIZES && axis < rank; axis++) {
        const char *name = source->dimensions[axis].text;
        const bool is_rows = *name && strcmp(name, rows) == 0,
                   is_columns = *name && strcmp(name, columns) == 0;
        const bool is_in_place = axis >= own->batch.rank &&
                                 (axis == of_rows ? is_rows || input == BSV_PROJECT : is_columns);
        if (is_in_place || !(is_rows || is_columns))
            continue;
        bsv_error_set(
            error, BSV_INVALID,
            "its dimension %s is that of the %s of %s, and has another place here; store "
            "it with the batch's dimensions first, and then those of a matrix as A has them",
            name, is_rows ? "rows" : "columns", a->location.path);
        return bsv_source_blame(source, error);
    }
    return BSV_SUCCESS;
}

bsv_code bsv_refuse_misplaced_axes(const bsv_source *source, const bsv_source *a,
                                   const bsv_problem *problem, int input, bsv_error *error) {
    BSV_TRY(refuse_turned(source, a, problem, input, error));
    const int rank = problem->operands[input].batch.rank, a_rank = problem->operands[0].batch.rank;
    for (int axis = 0; axis < rank; axis++) {
        const char *name = source->dimensions[axis].text;
        for (int of_a = 0; *name && of_a < a_rank; of_a++) {
            if (rank - axis == a_rank - of_a || strcmp(a->dimensions[of_a].text, name) != 0)
                continue;
            bsv_error_set(error, BSV_INVALID,
                          "its dimension %s is not in the place that it has in %s; batch axes are "
                          "matched from the last, so store them in the same order, with a length "
                          "of 1 for those that are shared",
                          name, a->location.path);
            return bsv_source_blame(source, error);
        }
    }
    return BSV_SUCCESS;
}

static bsv_code read_listed(const bsv_array *array, int64_t **rows, int64_t *count,
                            bsv_error *error) {
    *count = bsv_shape_count(&array->shape);
    bool is_list = array->shape.rank == 0;
    for (int axis = 0; axis < array->shape.rank; axis++)
        is_list |= array->shape.dims[axis] == *count;
    if (!is_list || *count < 1 || *count > MOST_ROWS || bsv_type_is_complex(array->type))
        return BSV_FAIL(error, BSV_INVALID,
                        "found %s %s; expected a list of 1 to 2^26 whole numbers",
                        bsv_type_name(array->type), bsv_shape_text(&array->shape).text);
    /* The numbers are read into the second half, and converted into the first. */
    BSV_TRY(bsv_allocate(2 * *count * (int64_t)sizeof **rows, (void **)rows, error));
    BSV_TRY(bsv_array_read(array, 0, *count, *rows + *count, error));
    for (int64_t i = 0; i < *count; i++) {
        const double row = bsv_load_real(array->type, *rows + *count, i);
        if (!(fabs(row) < 0x1p53) || row != rint(row))
            return BSV_FAIL(error, BSV_INVALID, "it holds %g; expected whole numbers", row);
        (*rows)[i] = (int64_t)row;
    }
    return BSV_SUCCESS;
}

bsv_code bsv_read_rows(bsv_resolver *resolver, const bsv_input_request *request, int64_t **rows,
                       int64_t *count, bsv_error *error) {
    const char *text = request->stages.rows;
    if (!text[strspn(text, "0123456789,-:. ")])
        return bsv_read_row_list(text, rows, count, error);
    bsv_source source = {0};
    bsv_code code = bsv_source_open_array(&source, resolver, request->file, text, error);
    if (code == BSV_SUCCESS && read_listed(&source.array, rows, count, error))
        code = bsv_source_blame(&source, error);
    bsv_source_close(&source);
    return code == BSV_SUCCESS ? code : bsv_error_prefix(error, "--rows");
}
