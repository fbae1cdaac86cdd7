/* bsv_plan_run, which solves the arrays that are bound to a plan.
 *
 * An engine takes only packed batches. So if an array is strided or broadcast, the run goes in
 * pieces, and each piece of that array is copied through the plan's buffer. Packed arrays are used
 * where they lie. */
#include "api/arrays.h"
#include "api/binding.h"
#include "api/preparation.h"
#include "base/system.h"

/* The size that the buffer should stay within, on the host and on a GPU. */
#define HOST_BUFFER_BYTES (32 * BSV_MIB)
#define GPU_BUFFER_BYTES (256 * BSV_MIB)

/* The state of one run. */
typedef struct {
    bsv_plan *plan;
    bsv_run_arrays list;
    const bsv_gpu_backend *backend; /* NULL unless the arrays are in GPU memory */
    int gpu;
    int64_t items, piece_items;      /* in the whole run, and in one piece */
    char *buffered[BSV_MOST_ARRAYS]; /* the place in the buffer of each array that is not direct */
} run;

static int64_t item_bytes(const bsv_run_array *array) {
    return array->item_elements * array->view.element_bytes;
}

/* Lays out one piece of each array that is not direct in `memory`, and returns the bytes that this
 * takes. With NULL it only measures. */
static int64_t lay_out_buffer(run *self, void *memory) {
    bsv_arena arena = {.base = memory};
    for (int i = 0; i < self->list.count; i++) {
        const bsv_run_array *array = &self->list.arrays[i];
        if (!array->is_direct)
            self->buffered[i] =
                bsv_arena_take(&arena, array->is_shared ? 1 : self->piece_items, item_bytes(array));
    }
    return arena.used;
}

static int64_t items_of_a_piece(const run *self) {
    int64_t bytes = 0;
    for (const bsv_run_array *array = self->list.arrays;
         array < self->list.arrays + self->list.count; array++)
        if (!array->is_direct && !array->is_shared)
            bytes = bsv_add(bytes, item_bytes(array));
    if (bytes == 0)
        return self->items;
    const int64_t fitting = self->backend
                                ? GPU_BUFFER_BYTES / bytes
                                : bsv_max(HOST_BUFFER_BYTES / bytes, self->plan->request.threads);
    /* Whole multiples of 16 items keep the direct arrays of each piece as aligned as they were. */
    return bsv_clamp(fitting > 16 ? fitting / 16 * 16 : fitting, 1, self->items);
}

static bsv_code reserve_buffer(run *self, bsv_error *error) {
    bsv_plan_buffer *buffer = &self->plan->buffer;
    self->piece_items = items_of_a_piece(self);
    const int64_t bytes = lay_out_buffer(self, NULL);
    if (bytes == 0)
        return BSV_SUCCESS;
    if (buffer->bytes < bytes || buffer->backend != self->backend || buffer->gpu != self->gpu) {
        bsv_plan_free_buffer(buffer);
        void *memory = NULL;
        BSV_TRY(self->backend ? self->backend->allocate(self->gpu, bytes, &memory, error)
                              : bsv_allocate(bytes, &memory, error));
        *buffer = (bsv_plan_buffer){memory, bytes, self->backend, self->gpu};
    }
    lay_out_buffer(self, buffer->memory);
    return BSV_SUCCESS;
}

/* Copies the inputs of a piece into the buffer, or with `of_results` copies its results out. */
static bsv_code copy_piece(const run *self, int64_t first, int64_t count, bool of_results,
                           bsv_error *error) {
    for (int i = 0; i < self->list.count; i++) {
        const bsv_run_array *array = &self->list.arrays[i];
        if (array->is_direct || !array->is_bound || array->is_input == of_results ||
            (array->is_shared && first > 0))
            continue;
        const bsv_view_copy_job job = {array->view, first * array->item_elements,
                                       (array->is_shared ? 1 : count) * array->item_elements,
                                       self->buffered[i], of_results};
        if (self->backend)
            BSV_TRY(self->backend->copy_view(&job, error));
        else
            bsv_view_copy(&job);
    }
    return BSV_SUCCESS;
}

static void *piece_of(const run *self, int index, int64_t first) {
    const bsv_run_array *array = &self->list.arrays[index];
    if (!array->is_direct)
        return self->buffered[index];
    return array->is_shared || first == 0 ? array->view.data
                                          : array->view.data + first * item_bytes(array);
}

static bsv_batch batch_of_piece(const run *self, int64_t first) {
    const bsv_problem *problem = &self->plan->problem;
    bsv_batch batch = {.count = bsv_min(self->piece_items, self->items - first)};
    int index = 0;
    for (int i = 0; i < problem->operand_count; i++)
        batch.operands[i] = piece_of(self, index++, first);
    for (int i = 0; i < problem->result_count; i++)
        batch.results[i] = piece_of(self, index++, first);
    batch.status = piece_of(self, index++, first);
    if (!problem->options.no_check)
        batch.residual = piece_of(self, index, first);
    return batch;
}

static bsv_code solve_pieces(run *self, bsv_error *error) {
    bsv_plan *plan = self->plan;
    BSV_TRY(reserve_buffer(self, error));
    for (int64_t first = 0; first < self->items; first += self->piece_items) {
        const bsv_batch batch = batch_of_piece(self, first);
        BSV_TRY(copy_piece(self, first, batch.count, false, error));
        if (first == 0 && !plan->is_fixed) {
            BSV_TRY(bsv_plan_prepare_engine(plan, &batch, self->gpu, error));
            bsv_engine_watch(plan->engine, &plan->is_interrupted);
        }
        BSV_TRY(bsv_engine_execute(plan->engine, &batch, &plan->retries, error));
        BSV_TRY(copy_piece(self, first, batch.count, true, error));
    }
    return BSV_SUCCESS;
}

/* Checks where the arrays lie, waits for the caller's stream if they are on a GPU, and solves them.
 * `backend` is NULL in a process that has not started CUDA. */
static bsv_code locate_and_solve(run *self, const bsv_gpu_backend *backend, void *where,
                                 bsv_error *error) {
    if (backend)
        BSV_TRY(bsv_run_arrays_locate(&self->list, backend, where != BSV_HOST, &self->gpu, error));
    if (backend && self->gpu >= 0) {
        self->backend = backend;
        BSV_TRY(backend->wait(self->gpu, where, error));
    }
    const bsv_code code = solve_pieces(self, error);
    if (code != BSV_SUCCESS) /* so that the next call starts afresh */
        bsv_plan_drop_engine(self->plan);
    return code;
}

static bsv_code run_plan(bsv_plan *plan, void *where, bsv_error *error) {
    BSV_TRY(bsv_plan_define(plan, error));
    if (plan->is_interrupted)
        return BSV_FAIL(error, BSV_FAILED, "the call was interrupted");
    run self = {plan, .gpu = -1, .items = bsv_shape_count(&plan->batch)};
    BSV_TRY(bsv_run_arrays_list(plan, &self.list, error));
    if (self.items == 0)
        return BSV_SUCCESS;
    if (plan->is_fixed)
        return solve_pieces(&self, error);
    const bsv_gpu_backend *backend = NULL;
    BSV_TRY(bsv_find_backend(where != BSV_HOST, &backend, error));
    if (!backend)
        return locate_and_solve(&self, NULL, where, error);
    void *callers_context = NULL;
    BSV_TRY(backend->save_context(&callers_context, error));
    const bsv_code code = locate_and_solve(&self, backend, where, error);
    bsv_error later;
    const bsv_code restored = backend->restore_context(callers_context, code ? &later : error);
    return code ? code : restored;
}

bsv_code bsv_plan_run(bsv_plan *plan, void *where, bsv_error *error) {
    bsv_error own;
    return bsv_report(run_plan(plan, where, &own), &own, error);
}
