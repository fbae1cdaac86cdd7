#include "io/input.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/array.h"
#include "io/convert.h"
#include "io/locate.h"

typedef struct {
    bsv_location location;
    bsv_array array;
    char warning[1024];
} source;

struct bsv_input {
    source sources[BSV_MAX_OPERANDS];
    bsv_problem problem;
    bsv_shape batch;
};

static bsv_code name_source(const source *operand, bsv_error *error) {
    return bsv_error_prefix(error, "%s: %s", operand->location.file, operand->location.path);
}

static bsv_code open_source(source *operand, const char *file, const char *given, const char *name,
                            bool may_guess, bsv_error *error) {
    hid_t object = H5I_INVALID_HID;
    BSV_TRY(bsv_locate(file, given, name, may_guess, &operand->location, &object, error));
    if (H5Iget_type(object) != H5I_DATASET) {
        bsv_hdf5_release(&object);
        bsv_error_set(error, BSV_INVALID,
                      "found a group; expected a dataset; name one with --%c PATH", tolower(*name));
        return name_source(operand, error);
    }
    if (bsv_array_open(&operand->array, object, error))
        return name_source(operand, error);
    if (operand->array.storage.has_unwritten)
        bsv_append(operand->warning, sizeof operand->warning,
                   "%s: %s: some of it was never written, and is read as its fill value",
                   operand->location.file, operand->location.path);
    return BSV_SUCCESS;
}

bsv_code bsv_input_open(const bsv_input_request *request, const bsv_operation *operation,
                        const bsv_options *options, bsv_input **input, bsv_error *error) {
    bsv_input *self = *input = calloc(1, sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    bsv_options settled = *options;
    bsv_shape shapes[BSV_MAX_OPERANDS];
    bool is_complex = false, is_double = false;
    for (int i = 0; i < operation->operand_count; i++) {
        source *operand = &self->sources[i];
        BSV_TRY(open_source(operand, request->file, request->operands[i],
                            operation->operand_names[i], i == 0, error));
        const bsv_type type = operand->array.element.type;
        shapes[i] = operand->array.shape;
        is_complex |= bsv_type_is_complex(type);
        is_double |= bsv_type_is_double(type);
        settled.input_epsilon = fmax(settled.input_epsilon, bsv_type_epsilon(type));
    }
    if (request->precision != BSV_PRECISION_OF_INPUT)
        is_double = request->precision == BSV_PRECISION_DOUBLE;
    settled.column_major = request->order == BSV_ORDER_AUTO
                               ? self->sources[0].location.column_major != NULL
                               : request->order == BSV_ORDER_COLUMN;
    if (bsv_problem_define(&self->problem, operation, bsv_type_of(is_complex, is_double), &settled,
                           shapes, &self->batch, error))
        return name_source(&self->sources[0], error);
    return BSV_SUCCESS;
}

void bsv_input_close(bsv_input *input) {
    for (int i = 0; input && i < BSV_MAX_OPERANDS; i++)
        bsv_array_close(&input->sources[i].array);
    free(input);
}

const bsv_problem *bsv_input_problem(const bsv_input *input) {
    return &input->problem;
}

const bsv_shape *bsv_input_batch_shape(const bsv_input *input) {
    return &input->batch;
}

bsv_operand_source bsv_input_source(const bsv_input *input, int operand) {
    const source *found = &input->sources[operand];
    return (bsv_operand_source){.file = found->location.file,
                                .path = found->location.path,

                                .column_major = found->location.column_major,
                                .guessed = found->location.guessed,
                                .type = found->array.element.type,
                                .shape = found->array.shape};
}

const char *bsv_input_file(const bsv_input *input, int index) {
    for (int i = 0; i < input->problem.operand_count; i++) {
        const source *operand = &input->sources[i];
        if (index-- == 0)
            return operand->location.file;
        if (index < operand->array.storage.count)
            return operand->array.storage.files[index];
        index -= operand->array.storage.count;
    }
    return NULL;
}

const char *bsv_input_warning(const bsv_input *input, int index) {
    for (int i = 0; i < input->problem.operand_count; i++)
        if (*input->sources[i].warning && index-- == 0)
            return input->sources[i].warning;
    return NULL;
}

int64_t bsv_input_granule(const bsv_input *input) {
    const int64_t rows = input->sources[0].array.chunk_rows, count = bsv_shape_count(&input->batch);
    return rows == 1 || count <= 1 ? 1 : bsv_mul(rows, count / input->batch.dims[0]);
}

int64_t bsv_input_scratch_bytes(const bsv_input *input) {
    int64_t bytes = 0;
    for (int i = 0; i < input->problem.operand_count; i++) {
        const bsv_type stored = input->sources[i].array.element.type;
        if (stored != input->problem.type)
            bytes =
                bsv_max(bytes, bsv_mul(input->problem.operands[i].elements, bsv_type_size(stored)));
    }
    return bytes;
}

/* Or its entries would count when bsv_convert judges an item's magnitude. */
static void clear_unread_triangle(const bsv_problem *problem, int64_t size, char *items,
                                  int64_t count) {
    const int64_t n = problem->operands[0].rows;
    const bool before_diagonal =
        problem->options.column_major != (problem->options.uplo == BSV_UPLO_UPPER);
    for (int64_t line = 0; line < count * n; line++) {
        const int64_t first = before_diagonal ? 0 : line % n + 1,
                      last = before_diagonal ? line % n : n;
        memset(items + (line * n + first) * size, 0, (size_t)((last - first) * size));
    }
}

bsv_code bsv_input_read(const bsv_input *input, int64_t first, const bsv_batch *batch,
                        void *scratch, bsv_error *error) {
    const bsv_problem *problem = &input->problem;
    for (int i = 0; i < problem->operand_count; i++) {
        const source *operand = &input->sources[i];
        const bsv_type stored = operand->array.element.type;
        const int64_t elements = problem->operands[i].elements;
        if (bsv_array_read(&operand->array, first * elements, batch->count * elements,
                           stored == problem->type ? batch->operands[i] : scratch, error))
            return name_source(operand, error);
        if (stored != problem->type && i == 0 && problem->options.uplo != BSV_UPLO_BOTH)
            clear_unread_triangle(problem, bsv_type_size(stored), scratch, batch->count);
        if (stored != problem->type)
            bsv_convert(stored, scratch, problem->type, batch->operands[i], batch->count, elements);
    }
    return BSV_SUCCESS;
}
