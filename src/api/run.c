/* An engine takes only packed batches. So if an array is strided or broadcast, the run goes in
 * pieces, and each piece of that array is copied through a buffer. Packed arrays are used where
 * they lie. A lent workspace holds that buffer first, and then the engine's workspace. */
#include "api/run.h"

#include <assert.h>

#include "api/binding.h"
#include "api/bound_sweep.h"
#include "api/preparation.h"
#include "base/system.h"

/* The size that the buffer should stay within, on the host and on a GPU. */
#define HOST_BUFFER_BYTES (32 * BSV_MIB)
#define GPU_BUFFER_BYTES (256 * BSV_MIB)

static int64_t item_bytes(const bsv_run_array *array) {
    return array->item_elements * array->view.element_bytes;
}

/* Lays out one piece of each array that is not direct in `memory`, and returns the bytes that this
 * takes. With NULL it only measures. */
static int64_t lay_out_buffer(bsv_run *self, void *memory) {
    bsv_arena arena = {.base = memory};
    for (int i = 0; i < self->list.count; i++) {
        const bsv_run_array *array = &self->list.arrays[i];
        if (!array->is_direct)
            self->buffered[i] =
                bsv_arena_take(&arena, array->is_shared ? 1 : self->piece_items, item_bytes(array));
    }
    return arena.used;
}

static int64_t items_of_a_piece(const bsv_run *self) {
    int64_t bytes = 0;
    for (const bsv_run_array *array = self->list.arrays;
         array < self->list.arrays + self->list.count; array++)
        if (!array->is_direct && !array->is_shared)
            bytes = bsv_add(bytes, item_bytes(array));
    if (bytes == 0)
        return self->items;
    const int64_t fitting = self->gpu >= 0
                                ? GPU_BUFFER_BYTES / bytes
                                : bsv_max(HOST_BUFFER_BYTES / bytes, self->plan->request.threads);
    /* Whole multiples of 16 items keep the direct arrays of each piece as aligned as they were. */
    return bsv_clamp(fitting > 16 ? fitting / 16 * 16 : fitting, 1, self->items);
}

/* Makes the plan's own buffer large enough, and puts it where the arrays are. */
static bsv_code reserve_buffer(const bsv_run *self, bsv_error *error) {
    bsv_plan_buffer *buffer = &self->plan->buffer;
    const bsv_gpu_backend *backend = self->gpu >= 0 ? self->backend : NULL;
    if (self->buffer_bytes == 0 || (buffer->bytes >= self->buffer_bytes &&
                                    buffer->backend == backend && buffer->gpu == self->gpu))
        return BSV_SUCCESS;
    bsv_plan_free_buffer(buffer);
    void *memory = NULL;
    BSV_TRY(backend ? backend->allocate(self->gpu, self->buffer_bytes, &memory, error)
                    : bsv_allocate(self->buffer_bytes, &memory, error));
    *buffer = (bsv_plan_buffer){memory, self->buffer_bytes, backend, self->gpu};
    return BSV_SUCCESS;
}

/* Writes the points of a piece of the grid to `points`. */
static bsv_code write_points(const bsv_run *self, int64_t first, int64_t count, void *points,
                             void *stream, bsv_error *error) {
    const bsv_plan *plan = self->plan;
    bsv_point_span span = {plan->request.grid, plan->request.grid, first, count, points};
    for (int axis = 0; axis < span.grid.axes; axis++)
        span.batch.lengths[axis] = plan->batch.dims[axis];
    if (self->gpu >= 0)
        return self->backend->write_points(self->gpu, &span, stream, error);
    bsv_write_points(&span);
    return BSV_SUCCESS;
}

/* Copies the inputs of a piece into the buffer, or with `of_results` copies its results out. */
static bsv_code copy_piece(const bsv_run *self, int64_t first, int64_t count, bool of_results,
                           void *stream, bsv_error *error) {
    for (int i = 0; i < self->list.count; i++) {
        const bsv_run_array *array = &self->list.arrays[i];
        if (array->is_grid && !of_results)
            BSV_TRY(write_points(self, first, array->is_shared ? 1 : count, self->buffered[i],
                                 stream, error));
        if (array->is_direct || !array->is_bound || array->is_input == of_results ||
            (array->is_shared && first > 0))
            continue;
        const bsv_view_copy_job job = {array->view, first * array->item_elements,
                                       (array->is_shared ? 1 : count) * array->item_elements,
                                       self->buffered[i], of_results};
        if (self->gpu >= 0)
            BSV_TRY(self->backend->copy_view(self->gpu, &job, stream, error));
        else
            bsv_view_copy(&job);
    }
    return BSV_SUCCESS;
}

static void *piece_of(const bsv_run *self, int index, int64_t first) {
    const bsv_run_array *array = &self->list.arrays[index];
    if (!array->is_direct)
        return self->buffered[index];
    return array->is_shared || first == 0 ? array->view.data
                                          : array->view.data + first * item_bytes(array);
}

static bsv_batch batch_of_piece(const bsv_run *self, int64_t first) {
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

static bsv_code solve_pieces(bsv_run *self, bsv_gpu_call call, bsv_error *error) {
    bsv_plan *plan = self->plan;
    if (call.is_lending && call.workspace) {
        char *start = (char *)call.workspace + -(uintptr_t)call.workspace % BSV_ALIGNMENT;
        call.workspace = start + lay_out_buffer(self, start);
    } else if (!call.is_lending) {
        BSV_TRY(reserve_buffer(self, error));
        lay_out_buffer(self, plan->buffer.memory);
    }
    for (int64_t first = 0; first < self->items; first += self->piece_items) {
        const bsv_batch batch = batch_of_piece(self, first);
        BSV_TRY(copy_piece(self, first, batch.count, false, call.stream, error));
        if (first == 0 && !plan->is_fixed && !call.is_lending)
            BSV_TRY(bsv_plan_prepare_engine(
                plan, &(bsv_first_piece){batch.count, self->gpu, &batch, call.stream}, error));
        BSV_TRY(bsv_engine_execute(plan->engine, &batch, &call, &plan->tally, error));
        BSV_TRY(copy_piece(self, first, batch.count, true, call.stream, error));
    }
    assert(self->gpu < 0 || self->backend); /* only the backend finds arrays on a GPU */
    const bool has_queued_copies = self->gpu >= 0 && self->buffer_bytes > 0;
    return has_queued_copies && call.waits ? self->backend->wait(self->gpu, call.stream, error)
                                           : BSV_SUCCESS;
}

/* Whether a run needs the CUDA module, to check where its arrays lie or to solve them. */
static bool may_use_gpu(const bsv_plan *plan, int place) {
    if (place != BSV_ON_HOST)
        return true;
    return !plan->is_fixed && plan->request.device != BSV_DEVICE_CPU &&
           !(plan->engine && plan->method->device == BSV_DEVICE_CPU);
}

bsv_code bsv_run_start(bsv_run *run, bsv_plan *plan, int place, bsv_error *error) {
    BSV_TRY(bsv_plan_define(plan, error));
    if (plan->is_interrupted)
        return BSV_FAIL(error, BSV_FAILED, "the call was interrupted");
    plan->tally.may_have_failed = false;
    run->plan = plan;
    run->backend = NULL;
    run->gpu = place >= 0 ? place : BSV_ON_HOST;
    run->items = bsv_shape_count(&plan->batch);
    BSV_TRY(bsv_run_arrays_list(plan, &run->list, error));
    if (run->items == 0)
        return BSV_SUCCESS;
    const bool on_gpu = place >= 0 || place == BSV_SAID_ON_GPU;
    if (may_use_gpu(plan, place))
        BSV_TRY(bsv_find_backend(on_gpu, &run->backend, error));
    if (run->backend && place < BSV_ON_HOST)
        BSV_TRY(bsv_run_arrays_locate(&run->list, run->backend, on_gpu, &run->gpu, error));
    BSV_TRY(bsv_bound_sweeps_load(plan, run->backend, error));
    run->piece_items = items_of_a_piece(run);
    run->buffer_bytes = lay_out_buffer(run, NULL);
    return BSV_SUCCESS;
}

/* Gives the calling thread its CUDA context back, after a step that ended with `code`. Returns the
 * first failure. */
static bsv_code restore_context(const bsv_run *run, void *context, bsv_code code,
                                bsv_error *error) {
    bsv_error later;
    const bsv_code restored = run->backend->restore_context(context, code ? &later : error);
    return code ? code : restored;
}

static bsv_code measure(bsv_run *run, int64_t *bytes, bsv_error *error) {
    bsv_plan *plan = run->plan;
    BSV_TRY(bsv_plan_prepare_engine(plan, &(bsv_first_piece){run->piece_items, .gpu = run->gpu},
                                    error));
    if (!bsv_engine_can_enqueue(plan->engine)) {
        *bytes = -1;
        return BSV_SUCCESS;
    }
    /* A shorter last piece can need more, if the others are solved in parts and it is not. */
    int64_t whole = 0, last = 0;
    BSV_TRY(bsv_engine_measure(plan->engine, run->piece_items, &whole, error));
    if (run->items % run->piece_items > 0)
        BSV_TRY(bsv_engine_measure(plan->engine, run->items % run->piece_items, &last, error));
    const int64_t used = bsv_add(run->buffer_bytes, bsv_max(whole, last));
    *bytes = used > 0 ? bsv_add(used, BSV_ALIGNMENT) : 0;
    return BSV_SUCCESS;
}

bsv_code bsv_run_measure(bsv_run *run, int64_t *bytes, bsv_error *error) {
    *bytes = 0;
    if (run->items == 0)
        return BSV_SUCCESS;
    void *context = NULL;
    BSV_TRY(run->backend->save_context(&context, error));
    return restore_context(run, context, measure(run, bytes, error), error);
}

bsv_code bsv_run_refuse_to_enqueue(const bsv_run *run, bsv_error *error) {
    const bsv_plan *plan = run->plan;
    if (plan->problem.pattern && !bsv_has_full_column_rank(plan->problem.analysis))
        return BSV_FAIL(error, BSV_INVALID,
                        "the call must wait, because this pattern is singular whatever its values, "
                        "and so is solved on the CPU");
    return BSV_FAIL(error, BSV_INVALID,
                    "the call must wait, because method %s uses NVIDIA's solvers; only the methods "
                    "of our own kernels can be enqueued",
                    plan->method->name);
}

bsv_code bsv_run_solve(bsv_run *run, const bsv_gpu_call *call, bsv_error *error) {
    if (run->items == 0)
        return BSV_SUCCESS;
    void *context = NULL;
    if (run->backend)
        BSV_TRY(run->backend->save_context(&context, error));
    const bsv_code code = solve_pieces(run, *call, error);
    /* After a failure of the device or of memory, the next run starts afresh. */
    if (code != BSV_SUCCESS && code != BSV_INVALID && !run->plan->is_fixed)
        bsv_plan_drop_engine(run->plan);
    return run->backend ? restore_context(run, context, code, error) : code;
}
