#include "io/input.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/system.h"
#include "io/source.h"

enum { MOST_WATCHED_FILES = 16 }; /* after every read; a virtual dataset may have thousands */

struct bsv_input {
    bsv_source sources[BSV_MAX_OPERANDS];
    bsv_problem problem;
    bsv_shape batch;
    int watched_count;
    struct stat watched[MOST_WATCHED_FILES]; /* as they were when opened */
};

/* A job has one order, and it would silently transpose the operand of the other. */
static bsv_code check_one_order(const bsv_input *input, bsv_error *error) {
    const bsv_source *b = &input->sources[1];
    const bool by_columns = b->location.column_major != NULL;
    if (input->problem.operands[1].columns <= 1 || b->is_sparse ||
        by_columns == input->problem.options.column_major)
        return BSV_SUCCESS;
    bsv_error_set(
        error, BSV_INVALID,
        "it looks %s-major, and %s does not; store both alike, or if they are, give --order",
        by_columns ? "column" : "row", input->sources[0].location.path);
    return bsv_source_blame(b, error);
}

static bsv_code note_files(bsv_input *input, bsv_error *error) {
    const char *file = NULL;
    for (; input->watched_count < MOST_WATCHED_FILES &&
           (file = bsv_input_file(input, input->watched_count));
         input->watched_count++)
        if (stat(file, &input->watched[input->watched_count]) != 0)
            return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot examine %s", file);
    return BSV_SUCCESS;
}

/* A file that was moved or replaced is still read as it was opened. */
static bsv_code check_unchanged(const bsv_input *input, bsv_error *error) {
    for (int i = 0; i < input->watched_count; i++) {
        const struct stat *then = &input->watched[i];
        struct stat now;
        if (stat(bsv_input_file(input, i), &now) == 0 && now.st_ino == then->st_ino &&
            (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
             now.st_mtim.tv_nsec != then->st_mtim.tv_nsec))
            return BSV_FAIL(error, BSV_FAILED, "%s was written to while it was read",
                            bsv_input_file(input, i));
    }
    return BSV_SUCCESS;
}

bsv_code bsv_input_open(const bsv_input_request *request, const bsv_operation *operation,
                        const bsv_options *options, bsv_input **input, bsv_error *error) {
    bsv_input *self = *input = calloc(1, sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    bsv_options settled = *options;
    bsv_source *a = &self->sources[0];
    bsv_shape shapes[BSV_MAX_OPERANDS];
    const int count =
        operation->operand_count + (operation->operand_count == 1 && request->operands[1]);
    bool is_complex = false, is_double = false;
    for (int i = 0; i < count; i++) {
        bsv_source *source = &self->sources[i];
        BSV_TRY(bsv_source_open(source, request->file, request->operands[i], operation, i, options,
                                error));
        const bool by_columns = request->order == BSV_ORDER_AUTO
                                    ? source->location.column_major != NULL
                                    : request->order == BSV_ORDER_COLUMN;
        /* A sparse group says itself how it is ordered, and so does not bind the others. */
        if (i == 0 || (a->is_sparse && !source->is_sparse))
            settled.column_major = by_columns;
        const bsv_type type = bsv_source_type(source);
        is_complex |= bsv_type_is_complex(type);
        is_double |= bsv_type_is_double(type);
        settled.input_epsilon = fmax(settled.input_epsilon, bsv_type_epsilon(type));
    }
    for (int i = 0; i < count; i++)
        shapes[i] = bsv_source_shape(&self->sources[i], settled.column_major);
    /* MATLAB drops a last axis of length 1, so that b(n, 1) can lack some of A's batch axes. */
    if (count > 1 && self->sources[1].location.column_major && bsv_is_right_side(operation, 1) &&
        shapes[1].rank == 2 && shapes[1].dims[0] == 1 && shapes[0].rank > 3)
        shapes[1] = bsv_shape_trailing(&shapes[1], 1);
    if (request->precision != BSV_PRECISION_OF_INPUT)
        is_double = request->precision == BSV_PRECISION_DOUBLE;
    const bool stays_sparse = a->is_sparse && bsv_stays_sparse(operation, options);
    self->problem = (bsv_problem){.operation = operation,
                                  .type = bsv_type_of(is_complex, is_double),
                                  .options = settled,
                                  .operand_count = count,
                                  .pattern = stays_sparse ? &a->pattern : NULL};
    if (bsv_problem_define(&self->problem, shapes, &self->batch, error))
        return bsv_source_blame(a, error);
    for (int i = 0; i < count; i++)
        BSV_TRY(bsv_source_bind(&self->sources[i], &self->problem, i, error));
    BSV_TRY(note_files(self, error));
    return request->order == BSV_ORDER_AUTO ? check_one_order(self, error) : BSV_SUCCESS;
}

void bsv_input_close(bsv_input *input) {
    for (int i = 0; input && i < BSV_MAX_OPERANDS; i++)
        bsv_source_close(&input->sources[i]);
    free(input);
}

const bsv_problem *bsv_input_problem(const bsv_input *input) {
    return &input->problem;
}

const bsv_shape *bsv_input_batch_shape(const bsv_input *input) {
    return &input->batch;
}

bsv_operand_source bsv_input_source(const bsv_input *input, int operand) {
    const bsv_source *found = &input->sources[operand];
    return (bsv_operand_source){.file = found->location.file,
                                .path = found->location.path,
                                .column_major = found->location.column_major,
                                .guessed = found->location.guessed,
                                .type = bsv_source_type(found),
                                .shape = bsv_source_shape(found, false),
                                .pattern = found->is_sparse ? &found->pattern : NULL};
}

const char *bsv_input_file(const bsv_input *input, int index) {
    for (int i = 0; i < input->problem.operand_count; i++) {
        const bsv_source *source = &input->sources[i];
        if (index-- == 0)
            return source->location.file;
        if (index < source->array.storage.count)
            return source->array.storage.files[index];
        index -= source->array.storage.count;
        if (index < source->weights.storage.count)
            return source->weights.storage.files[index];
        index -= source->weights.storage.count;
    }
    return NULL;
}

const char *bsv_input_warning(const bsv_input *input, int index) {
    for (int i = 0; i < input->problem.operand_count; i++) {
        if (index < input->sources[i].warning_count)
            return input->sources[i].warnings[index];
        index -= input->sources[i].warning_count;
    }
    return NULL;
}

int64_t bsv_input_granule(const bsv_input *input) {
    const int operand = input->problem.operands[0].is_shared;
    const bsv_source *source = &input->sources[operand];
    const int64_t rows = (source->sweep.terms ? &source->weights : &source->array)->chunk_rows,
                  count = bsv_shape_count(&input->batch);
    return rows == 1 || count <= 1 ? 1 : bsv_mul(rows, count / input->batch.dims[0]);
}

int64_t bsv_input_scratch_bytes(const bsv_input *input, int64_t count) {
    int64_t bytes = 0;
    for (int i = 0; i < input->problem.operand_count; i++)
        bytes = bsv_max(bytes,
                        bsv_mul(input->problem.operands[i].is_shared ? 1 : count,
                                bsv_source_scratch_bytes(&input->sources[i], &input->problem, i)));
    return bytes;
}

/* Which of an operand's own items serves `item` of the batch. */
static int64_t own_index(const bsv_shape *batch, const bsv_shape *own, int64_t item) {
    int64_t index = 0, stride = 1;
    for (int axis = own->rank - 1; axis >= 0; item /= batch->dims[axis--]) {
        index += stride * (item % batch->dims[axis] % own->dims[axis]);
        stride *= own->dims[axis];
    }
    return index;
}

/* An operand that is shared along some axes only is read in runs, and repeated in memory. */
static bsv_code read_broadcast(const bsv_input *input, int operand, int64_t first, int64_t count,
                               char *items, void *scratch, bsv_error *error) {
    const bsv_shape *own = &input->problem.operands[operand].batch;
    const int64_t bytes = bsv_operand_bytes(&input->problem, operand);
    for (int64_t done = 0, run = 1; done < count; done += run) {
        const int64_t index = own_index(&input->batch, own, first + done);
        run = 1;
        if (done > 0 && index == own_index(&input->batch, own, first + done - 1)) {
            memcpy(items + done * bytes, items + (done - 1) * bytes, (size_t)bytes);
            continue;
        }
        while (done + run < count &&
               own_index(&input->batch, own, first + done + run) == index + run)
            run++;
        BSV_TRY(bsv_source_read(&input->sources[operand], &input->problem, operand, index, run,
                                items + done * bytes, scratch, error));
    }
    return BSV_SUCCESS;
}

static bsv_code read_operand(const bsv_input *input, int operand, int64_t first, int64_t count,
                             void *items, void *scratch, bsv_error *error) {
    const bsv_operand *described = &input->problem.operands[operand];
    if (described->is_shared ||
        bsv_shape_count(&described->batch) != bsv_shape_count(&input->batch))
        return read_broadcast(input, operand, first, described->is_shared ? 1 : count, items,
                              scratch, error);
    return bsv_source_read(&input->sources[operand], &input->problem, operand, first, count, items,
                           scratch, error);
}

bsv_code bsv_input_read(const bsv_input *input, int64_t first, const bsv_batch *batch,
                        void *scratch, bsv_error *error) {
    for (int i = 0; i < input->problem.operand_count; i++)
        BSV_TRY(read_operand(input, i, first, batch->count, batch->operands[i], scratch, error));
    return check_unchanged(input, error);
}

bsv_code bsv_input_read_matrix(const bsv_input *input, int64_t item, void *values,
                               bsv_error *error) {
    const int64_t index = own_index(&input->batch, &input->problem.operands[0].batch, item);
    return bsv_source_read_item(&input->sources[0], &input->problem, 0, index, values, error);
}
