/* Where a stage sends its steps, which is the CPU or a stream of a GPU. After a failure the queue
 * ignores further steps, so a stage looks at `code` only once, at its end. */
#pragma once

#include "core/operation.h"
#include "stages/step.h"

typedef struct {
    /* Carries out a step, or queues it behind the earlier ones. */
    bsv_code (*run)(void *device, const bsv_step *step, bsv_error *error);
    /* Writes the derivative of the sweep A by the coordinate `axis` at each of `count` points to
     * `items`, as it would write the items themselves. Only the keeping stage calls it. */
    bsv_code (*differentiate)(void *device, const double *points, int64_t count, int axis,
                              void *items, bsv_error *error);
    void *device;
    bool is_gpu; /* which has the fused steps */
    bsv_error *error;
    bsv_code code;
} bsv_queue;

static inline void bsv_queue_step(bsv_queue *queue, const bsv_step *step) {
    if (queue->code == BSV_SUCCESS && step->items > 0 && step->rows > 0 && step->columns > 0)
        queue->code = queue->run(queue->device, step, queue->error);
}

/* Queues the step `name`. The further arguments are the items, rows and columns of its box, and the
 * designated initializer of its job. */
#define BSV_QUEUE(queue, name, ...) bsv_queue_step(queue, &(bsv_step){BSV_STEP_##name, __VA_ARGS__})

/* Describes matrices that follow each other with no gaps. */
static inline bsv_items bsv_packed_items(const void *data, bsv_type type, int64_t rows,
                                         int64_t columns, bool column_major) {
    return (bsv_items){(void *)data, type, rows * columns, column_major ? 1 : columns,
                       column_major ? rows : 1};
}

/* Describes the `data` of the input with that index, in the given `type`. */
static inline bsv_items bsv_input_like(const bsv_problem *problem, int input, const void *data,
                                       bsv_type type) {
    const bsv_operand *own = &problem->operands[input];
    bsv_items items =
        bsv_packed_items(data, type, own->rows, own->columns,
                         own->is_given ? own->column_major : problem->options.column_major);
    if (bsv_is_list(problem, input))
        items = (bsv_items){(void *)data, type, own->elements, 0, 1};
    if (own->is_shared)
        items.item_step = 0;
    return items;
}

/* Describes an input of a batch. It has no data if the problem lacks that input. */
static inline bsv_items bsv_input_items(const bsv_problem *problem, const bsv_batch *batch,
                                        int input) {
    const bsv_operand *own = &problem->operands[input];
    if (input >= problem->operand_count && !own->is_given)
        return (bsv_items){0};
    return bsv_input_like(problem, input, batch->operands[input],
                          own->is_given ? own->type : problem->type);
}

/* Returns the sizes of a result as a matrix. Its last axis gives the columns, and any others the
 * rows. */
static inline bsv_matrix_size bsv_result_size(const bsv_problem *problem, int result) {
    const bsv_shape *shape = &problem->results[result].shape;
    const int last = problem->options.column_major ? 0 : shape->rank - 1;
    const int64_t columns = shape->rank > 0 ? shape->dims[last] : 1;
    return (bsv_matrix_size){bsv_shape_count(shape) / columns, columns};
}

/* Describes a result of a batch as such a matrix. */
static inline bsv_items bsv_result_items(const bsv_problem *problem, const bsv_batch *batch,
                                         int result) {
    const bsv_matrix_size size = bsv_result_size(problem, result);
    return bsv_packed_items(batch->results[result], problem->results[result].type, size.rows,
                            size.columns, problem->options.column_major);
}

/* Returns the same matrices with rows and columns swapped. */
static inline bsv_items bsv_transposed(bsv_items items) {
    return (bsv_items){items.data, items.type, items.item_step, items.column_step, items.row_step};
}

/* Returns how many different matrices `items` has for `count` items. */
static inline int64_t bsv_distinct(const bsv_items *items, int64_t count) {
    return items->item_step == 0 ? 1 : count;
}

/* Returns `items` in the form that a multiplication takes, which is by rows and of the given
 * `type`. If they differ from that, or if only the triangle `uplo` is to be read, they are copied
 * to `room`. */
static inline bsv_items bsv_for_product(bsv_queue *queue, bsv_items items, int64_t count,
                                        bsv_matrix_size size, bsv_uplo uplo, bsv_type type,
                                        void *room) {
    if (items.type == type && items.column_step == 1 && items.row_step == size.columns &&
        uplo == BSV_UPLO_BOTH)
        return items;
    bsv_items copy = bsv_packed_items(room, type, size.rows, size.columns, false);
    if (items.item_step == 0)
        copy.item_step = 0;
    BSV_QUEUE(queue, copy, bsv_distinct(&items, count), size.rows, size.columns,
              .copy = {items, copy, .uplo = uplo});
    return copy;
}
