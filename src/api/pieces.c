#include "api/pieces.h"

/* The size that the buffer should stay within, on the host and on a GPU. */
#define HOST_BUFFER_BYTES (32 * BSV_MIB)
#define GPU_BUFFER_BYTES (256 * BSV_MIB)

static int64_t item_bytes(const bsv_run_array *array) {
    return array->item_elements * array->view.element_bytes;
}

bsv_site bsv_run_site(const bsv_run *run, void *stream) {
    return (bsv_site){run->gpu >= 0 ? run->backend : NULL, run->gpu, stream,
                      (int)run->plan->request.threads};
}

void bsv_size_pieces(bsv_run *run) {
    const bsv_problem *problem = &run->plan->problem;
    const bsv_summation *summation = &problem->stages.summation;
    int64_t bytes = problem->stages.sums ? bsv_summer_item_bytes(problem) : 0;
    for (const bsv_run_array *array = run->list.arrays; array < run->list.arrays + run->list.count;
         array++) {
        /* A summer on a GPU has its own copy of all inputs. */
        const bool counts = problem->stages.sums ? array->is_input : !array->is_direct;
        if (counts && !array->is_shared)
            bytes = bsv_add(bytes, item_bytes(array));
    }
    run->piece = (bsv_box_size){run->items, 1};
    if (bytes == 0)
        return;
    const int64_t room = run->gpu >= 0 ? GPU_BUFFER_BYTES : HOST_BUFFER_BYTES;
    int64_t fitting = bsv_max(room / bytes, run->gpu >= 0 ? 1 : run->plan->request.threads);
    /* Whole multiples of 16 items keep the direct arrays of each piece as aligned as they were. */
    if (fitting > 16)
        fitting -= fitting % 16;
    if (problem->stages.sums)
        run->piece = bsv_largest_box(problem, (bsv_box_size){summation->sums, summation->terms},
                                     true, fitting, room);
    else
        run->piece.sums = bsv_min(fitting, run->items);
}

int64_t bsv_lay_out_buffer(bsv_run *run, void *memory) {
    const bsv_problem *problem = &run->plan->problem;
    bsv_arena arena = {.base = memory};
    for (int i = 0; i < run->list.count; i++) {
        const bsv_run_array *array = &run->list.arrays[i];
        const int64_t count = run->piece.sums * (array->is_input ? run->piece.terms : 1);
        if (!array->is_direct)
            run->buffered[i] =
                bsv_arena_take(&arena, array->is_shared ? 1 : count, item_bytes(array));
    }
    if (!problem->stages.sums)
        return arena.used;
    if (run->gpu >= 0 || run->items == 0) {
        run->summer =
            bsv_summer_lay_out(problem, run->piece, problem->stages.summation.terms, false, &arena);
        run->totals = run->summer.stage.totals;
    } else {
        run->totals = bsv_arena_take(&arena, bsv_mul(run->piece.sums, bsv_record_width(problem)),
                                     sizeof *run->totals);
    }
    return arena.used;
}

/* The axes of the grid are the last of the batch, and the items go as in the views of the inputs.
 */
static bsv_code write_points(const bsv_run *run, int64_t first, int64_t count, void *points,
                             void *stream, bsv_error *error) {
    const bsv_plan *plan = run->plan;
    const bsv_summation *summation = &plan->problem.stages.summation;
    bsv_point_span span = {plan->request.grid, .first = first, .count = count, .points = points};
    int64_t periods[2] = {plan->problem.stages.sums ? summation->terms : 1, 1};
    for (int axis = span.grid.axes - 1, of_batch = plan->batch.rank - 1; axis >= 0; axis--) {
        int64_t *period = &periods[summation->axes >> of_batch & 1];
        span.periods[axis] = *period;
        *period *= plan->batch.dims[of_batch--];
    }
    if (run->gpu >= 0)
        return run->backend->write_points(run->gpu, &span, stream, error);
    bsv_write_points(&span);
    return BSV_SUCCESS;
}

/* Copies a piece of an input into the buffer, or one of a result out of it. */
static bsv_code copy_piece(const bsv_run *run, int index, int64_t first, int64_t count,
                           void *stream, bsv_error *error) {
    const bsv_run_array *array = &run->list.arrays[index];
    if (array->is_direct || (array->is_shared && first > 0))
        return BSV_SUCCESS;
    if (array->is_shared)
        count = 1;
    if (array->is_grid)
        return write_points(run, first, count, run->buffered[index], stream, error);
    if (!array->is_bound)
        return BSV_SUCCESS;
    const bsv_view_copy_job job = {array->view, first * array->item_elements,
                                   count * array->item_elements, run->buffered[index],
                                   !array->is_input};
    if (run->gpu >= 0)
        return run->backend->copy_view(run->gpu, &job, stream, error);
    bsv_view_copy(&job);
    return BSV_SUCCESS;
}

static void *piece_of(const bsv_run *run, int index, int64_t first) {
    const bsv_run_array *array = &run->list.arrays[index];
    if (!array->is_direct)
        return run->buffered[index];
    return array->is_shared || first == 0 ? array->view.data
                                          : array->view.data + first * item_bytes(array);
}

bsv_code bsv_fetch_inputs(const bsv_run *run, int64_t first, int64_t count, void *stream,
                          bsv_batch *batch, bsv_error *error) {
    int index = 0;
    batch->count = count;
    for (BSV_EACH_INPUT(i, &run->plan->problem)) {
        BSV_TRY(copy_piece(run, index, first, count, stream, error));
        batch->operands[i] = piece_of(run, index++, first);
    }
    return BSV_SUCCESS;
}

static int first_result(const bsv_run *run) {
    int index = 0;
    while (run->list.arrays[index].is_input)
        index++;
    return index;
}

void bsv_point_at_results(const bsv_run *run, int64_t first, bsv_batch *batch) {
    const bsv_problem *outcome = bsv_plan_outcome(run->plan);
    int index = first_result(run);
    for (int i = 0; i < outcome->result_count; i++)
        batch->results[i] = piece_of(run, index++, first);
    batch->status = piece_of(run, index++, first);
    if (!outcome->options.no_check)
        batch->residual = piece_of(run, index, first);
}

bsv_code bsv_deliver_results(const bsv_run *run, int64_t first, int64_t count, void *stream,
                             bsv_error *error) {
    for (int index = first_result(run); index < run->list.count; index++)
        BSV_TRY(copy_piece(run, index, first, count, stream, error));
    return BSV_SUCCESS;
}
