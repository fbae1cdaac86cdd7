#include "api/grouper.h"

#include <string.h>

#include "core/groups.h"

static const bsv_site host = {.threads = 1};

int64_t bsv_grouper_item_bytes(const bsv_problem *problem) {
    return problem->stages.groups ? bsv_add(bsv_item_bytes(problem), 4 * sizeof(int32_t)) : 0;
}

/* ---- Sorting. */

/* Sorts `count` items by their `keys`, which are at most `most`, and keeps the order of equal ones.
 * `starts` is workspace for most + 2 numbers. */
static void sort_by_key(const int32_t *keys, int64_t most, const int32_t *from, int64_t count,
                        int32_t *starts, int32_t *to) {
    memset(starts, 0, (size_t)(most + 2) * sizeof *starts);
    for (int64_t i = 0; i < count; i++)
        starts[keys[from[i]] + 1]++;
    for (int64_t key = 0; key <= most; key++)
        starts[key + 1] += starts[key];
    for (int64_t i = 0; i < count; i++)
        to[starts[keys[from[i]]]++] = from[i];
}

/* The workspace of the sort. */
typedef struct {
    int32_t *rows, *columns, *by_columns, *starts;
} sorter;

static sorter lay_out_lists(bsv_grouper *self, bsv_arena *arena) {
    const bsv_problem *problem = self->problem;
    const int64_t count = self->batch.count, index = sizeof(int32_t);
    sorter space = {0};
    self->order = bsv_arena_take(arena, count, index);
    for (int i = BSV_MASK; self->site.backend && i <= BSV_SIZES; i++)
        self->described.operands[i] = bsv_arena_take(arena, bsv_operand_span(problem, i, count), 1);
    if (!bsv_has_padding(problem))
        return space;
    const bsv_operand *a = &problem->operands[0];
    if (self->site.backend)
        self->described.status = bsv_arena_take(arena, count, sizeof *self->described.status);
    space.rows = bsv_arena_take(arena, count, index);
    space.columns = bsv_arena_take(arena, count, index);
    space.by_columns = bsv_arena_take(arena, count, index);
    space.starts = bsv_arena_take(arena, bsv_max(a->rows, a->columns) + 2, index);
    return space;
}

static void sort_by_size(bsv_grouper *self, sorter space) {
    const bsv_operand *a = &self->problem->operands[0];
    const size_t bytes = (size_t)self->count * sizeof *self->order;
    if (bsv_list_sizes(self->problem, &self->described, self->order, self->count, space.rows,
                       space.columns))
        memcpy(space.by_columns, self->order, bytes);
    else
        sort_by_key(space.columns, a->columns, self->order, self->count, space.starts,
                    space.by_columns);
    sort_by_key(space.rows, a->rows, space.by_columns, self->count, space.starts, self->order);
}

/* Bytes with all bits set are NaN in every floating-point type, and −1 in an integer. */
static bsv_code skip_all(const bsv_grouper *self, bsv_error *error) {
    const bsv_batch *batch = &self->batch;
    if (!batch->status || self->checks)
        return BSV_SUCCESS;
    bsv_queue queue = bsv_site_queue(&self->site, error);
    for (int i = 0; i < self->problem->result_count; i++)
        BSV_QUEUE(&queue, clear, 1, 1, batch->count * bsv_result_bytes(self->problem, i),
                  .clear = {batch->results[i], UINT8_MAX});
    BSV_QUEUE(&queue, clear, batch->residual != NULL, 1, batch->count * (int64_t)sizeof(float),
              .clear = {(char *)batch->residual, UINT8_MAX});
    BSV_QUEUE(&queue, clear, 1, 1, batch->count, .clear = {(char *)batch->status, BSV_SKIPPED});
    return queue.code;
}

/* Without sizes the order does not matter, so only the number of items comes to the host. */
static bsv_code list_on_gpu(bsv_grouper *self, bsv_error *error) {
    const int64_t index = sizeof(int32_t);
    BSV_TRY(bsv_buffer_reserve(&self->listed, &self->site, (1 + self->batch.count) * index, error));
    int32_t *list = self->listed.memory, count = 0;
    bsv_queue queue = bsv_site_queue(&self->site, error);
    BSV_QUEUE(&queue, clear, 1, 1, index, .clear = {(char *)list, 0});
    BSV_QUEUE(&queue, list_unmasked, self->batch.count, 1, 1,
              .list = {bsv_input_items(self->problem, &self->batch, BSV_MASK), list, list + 1});
    BSV_TRY(queue.code);
    BSV_TRY(bsv_site_copy(&self->site, &count, list, index, error));
    self->count = count;
    self->places = list + 1;
    return skip_all(self, error);
}

static bsv_code sort_on_host(bsv_grouper *self, bsv_error *error) {
    const bsv_problem *problem = self->problem;
    bsv_arena needed = {0};
    lay_out_lists(self, &needed);
    BSV_TRY(bsv_buffer_reserve(&self->lists, &host, needed.used, error));
    const sorter space = lay_out_lists(self, &(bsv_arena){.base = self->lists.memory});
    for (int i = BSV_MASK; self->site.backend && i <= BSV_SIZES; i++)
        BSV_TRY(bsv_site_copy(&self->site, self->described.operands[i], self->batch.operands[i],
                              bsv_operand_span(problem, i, self->batch.count), error));
    BSV_TRY(skip_all(self, error)); /* which a GPU does while the host sorts */
    self->count = bsv_list_unmasked(problem, &self->described, self->order);
    if (space.rows)
        sort_by_size(self, space);
    self->places = self->order;
    if (!self->site.backend)
        return BSV_SUCCESS;
    const int64_t bytes = self->count * (int64_t)sizeof *self->order;
    BSV_TRY(bsv_buffer_reserve(&self->listed, &self->site, bytes, error));
    self->places = self->listed.memory;
    return bsv_site_copy(&self->site, self->listed.memory, self->order, bytes, error);
}

/* Returns the end of the group that starts at `first` in the order, by bisection. */
static int64_t end_of_group(const bsv_grouper *self, int64_t first) {
    const bsv_matrix_size size =
        bsv_size_of_item(self->problem, &self->described, self->order[first]);
    int64_t stop = self->count;
    while (stop - first > 1) {
        const int64_t middle = first + (stop - first) / 2;
        const bsv_matrix_size own =
            bsv_size_of_item(self->problem, &self->described, self->order[middle]);
        *(own.rows == size.rows && own.columns == size.columns ? &first : &stop) = middle;
    }
    return stop;
}

/* Makes the group that starts at `first` in the order the current one. */
static bsv_code enter_group(bsv_grouper *self, int64_t first, bsv_error *error) {
    const bool has_sizes = bsv_has_padding(self->problem);
    self->refused = has_sizes ? self->order[first] : 0;
    self->stop = has_sizes ? end_of_group(self, first) : self->count;
    return bsv_define_group(self->problem, &self->described, self->refused, &self->group, error);
}

bsv_code bsv_grouper_check_sizes(bsv_grouper *self, bsv_error *error) {
    for (int64_t first = 0; first < self->count; first = self->stop)
        BSV_TRY(enter_group(self, first, error));
    self->stop = 0;
    return BSV_SUCCESS;
}

/* ---- Moving. */

/* How one item of an array is stored. */
typedef struct {
    int64_t lines, line_bytes;
} form;

static int unit_of(bsv_type type) {
    return (int)bsv_min(bsv_type_size(type), 8);
}

static form form_of_input(const bsv_problem *problem, int input) {
    const bsv_operand *own = &problem->operands[input];
    const bool by_columns = own->is_given ? own->column_major : problem->options.column_major;
    const bool is_list = own->sweep || bsv_is_list(problem, input);
    const int64_t lines = is_list ? 1 : by_columns ? own->columns : own->rows;
    return (form){lines, bsv_operand_bytes(problem, input) / lines};
}

static form form_of_result(const bsv_problem *problem, int result) {
    const bsv_shape *shape = &problem->results[result].shape;
    const int64_t lines = shape->rank > 1 ? shape->dims[0] : 1;
    return (form){lines, bsv_result_bytes(problem, result) / lines};
}

/* One array, in the batch and in the picked items. */
typedef struct {
    void *whole, *picked;
    form of_whole, of_picked;
    int unit;
    bool is_shared;
} array_pair;

static void move(const bsv_grouper *self, array_pair array, bool puts_back, bsv_queue *queue) {
    const form whole = array.of_whole;
    form own = array.of_picked;
    if (own.line_bytes == whole.line_bytes)
        own = (form){1, own.lines * own.line_bytes};
    const bsv_move_job job = {{array.whole, whole.lines * whole.line_bytes, whole.line_bytes},
                              {array.picked, own.lines * own.line_bytes, own.line_bytes},
                              array.is_shared ? NULL : self->places + self->next,
                              array.unit,
                              puts_back};
    BSV_QUEUE(queue, move, array.is_shared ? 1 : self->picked.count, own.lines,
              own.line_bytes / array.unit, .move = job);
}

static void move_numbers(const bsv_grouper *self, void *whole, void *picked, int unit,
                         bool puts_back, bsv_queue *queue) {
    if (whole)
        move(self, (array_pair){whole, picked, {1, unit}, {1, unit}, unit, false}, puts_back,
             queue);
}

static void move_results(const bsv_grouper *self, bool puts_back, bsv_queue *queue) {
    for (int i = 0; i < self->problem->result_count; i++)
        move(self,
             (array_pair){self->batch.results[i], self->picked.results[i],
                          form_of_result(self->problem, i), form_of_result(&self->group, i),
                          unit_of(self->problem->results[i].type), false},
             puts_back, queue);
}

bsv_code bsv_grouper_start(bsv_grouper *self, const bsv_site *site, const bsv_batch *batch,
                           bsv_error *error) {
    assert(batch->count <= BSV_MOST_GROUPED);
    self->site = *site;
    self->batch = self->described = *batch;
    self->next = self->stop = self->picked.count = 0;
    return site->backend && !bsv_has_padding(self->problem) ? list_on_gpu(self, error)
                                                            : sort_on_host(self, error);
}

bsv_code bsv_grouper_restart(bsv_grouper *self, int64_t count, bool (*wants)(uint8_t status),
                             bsv_error *error) {
    uint8_t *status = self->described.status;
    BSV_TRY(bsv_site_copy(&self->site, status, self->batch.status, self->batch.count, error));
    self->count = self->next = self->stop = 0;
    for (const int32_t *item = self->order; item < self->order + count; item++)
        if (status[*item] != BSV_OK && wants(status[*item]))
            self->order[self->count++] = *item;
    return bsv_site_copy(&self->site, self->listed.memory, self->order,
                         self->count * (int64_t)sizeof *self->order, error);
}

static bsv_code make_room(bsv_grouper *self, int64_t count, bsv_error *error) {
    bsv_arena needed = {0};
    bsv_batch_lay_out(&self->group, count, &needed);
    /* Work that is queued may still use the old memory. */
    if (self->site.backend && needed.used > self->items.bytes)
        BSV_TRY(self->site.backend->wait(self->site.gpu, self->site.stream, error));
    BSV_TRY(bsv_buffer_reserve(&self->items, &self->site, needed.used, error));
    self->picked = bsv_batch_lay_out(&self->group, count, &(bsv_arena){.base = self->items.memory});
    return BSV_SUCCESS;
}

bsv_code bsv_grouper_pick(bsv_grouper *self, bsv_error *error) {
    const bsv_problem *problem = self->problem, *group = &self->group;
    self->next += self->picked.count;
    self->picked.count = 0;
    if (self->next == self->count)
        return BSV_SUCCESS;
    if (self->next == self->stop)
        BSV_TRY(enter_group(self, self->next, error));
    const int64_t fitting = bsv_max(self->most_bytes / bsv_item_bytes(group), self->site.threads);
    BSV_TRY(make_room(self, bsv_clamp(fitting, 1, self->stop - self->next), error));
    bsv_queue queue = bsv_site_queue(&self->site, error);
    for (BSV_EACH_INPUT(i, group)) {
        const bsv_operand *own = &problem->operands[i];
        move(self,
             (array_pair){self->batch.operands[i], self->picked.operands[i],
                          form_of_input(problem, i), form_of_input(group, i),
                          unit_of(own->is_given ? own->type : problem->type), own->is_shared},
             false, &queue);
    }
    if (self->checks) {
        move_results(self, false, &queue);
        move_numbers(self, self->batch.status, self->picked.status, 1, false, &queue);
    }
    return queue.code;
}

bsv_code bsv_grouper_put_back(const bsv_grouper *self, bsv_error *error) {
    bsv_queue queue = bsv_site_queue(&self->site, error);
    if (!self->checks)
        move_results(self, true, &queue);
    move_numbers(self, self->batch.residual, self->picked.residual, sizeof(float), true, &queue);
    move_numbers(self, self->batch.status, self->picked.status, 1, true, &queue);
    return queue.code;
}

int64_t bsv_grouper_held_bytes(const bsv_grouper *self) {
    return self->lists.bytes + self->listed.bytes + self->items.bytes;
}

void bsv_grouper_free(bsv_grouper *self) {
    bsv_buffer_free(&self->lists);
    bsv_buffer_free(&self->listed);
    bsv_buffer_free(&self->items);
}
