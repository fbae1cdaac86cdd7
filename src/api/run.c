/* A lent workspace holds the buffer of api/pieces.h first, and then the engine's workspace. */
#include "api/run.h"

#include <assert.h>
#include <inttypes.h>

#include "api/binding.h"
#include "api/bound_sweep.h"
#include "api/preparation.h"
#include "core/summation.h"

/* Whether a run has anything to write. Even the sums of no items have a value. */
static bool has_work(const bsv_run *run) {
    return run->items > 0 || run->plan->problem.stages.sums;
}

/* Sets the inputs of `*batch` to those of a piece. For the first piece it also gives the plan an
 * engine, unless the plan has had to have one before. */
static bsv_code start_piece(const bsv_run *run, int64_t first, int64_t count,
                            const bsv_gpu_call *call, bsv_batch *batch, bsv_error *error) {
    BSV_TRY(bsv_fetch_inputs(run, first, count, call->stream, batch, error));
    if (first > 0 || run->plan->is_fixed || call->is_lending)
        return BSV_SUCCESS;
    return bsv_plan_prepare_engine(run->plan,
                                   &(bsv_first_piece){count, run->gpu, batch, call->stream}, error);
}

/* Adds the item to the message if the engine has refused its size. `first` counts the items before
 * the piece, sum by sum if there are sums. */
static bsv_code name_refused(const bsv_run *run, int64_t first, bsv_error *error) {
    const bsv_plan *plan = run->plan;
    if (!plan->tally.has_refused)
        return error->code;
    const bsv_summation *summation = &plan->problem.stages.summation;
    int64_t item = first + plan->tally.refused, unused = 0;
    if (plan->problem.stages.sums)
        item = bsv_item_of_term(summation, &plan->batch, item / summation->terms,
                                item % summation->terms, &unused);
    return bsv_error_prefix(error, "sizes: item %" PRId64 " of the flattened batch", item);
}

static bsv_code solve_items(const bsv_run *run, int64_t first, int64_t count,
                            const bsv_gpu_call *call, bsv_error *error) {
    bsv_batch batch = {0};
    bsv_point_at_results(run, first, &batch);
    BSV_TRY(start_piece(run, first, count, call, &batch, error));
    return bsv_engine_execute(run->plan->engine, &batch, call, &run->plan->tally, error)
               ? name_refused(run, first, error)
               : BSV_SUCCESS;
}

/* Adds all terms of `count` sums, and leaves their records in the run's `totals`. */
static bsv_code add_terms(bsv_run *run, int64_t first, int64_t count, const bsv_gpu_call *call,
                          bsv_error *error) {
    bsv_plan *plan = run->plan;
    const int64_t terms = plan->problem.stages.summation.terms;
    const bool on_host = run->gpu < 0;
    for (int64_t term = 0; term < terms; term += run->piece.terms) {
        const bsv_box box = {{count, bsv_min(run->piece.terms, terms - term)},
                             true,
                             term,
                             term + run->piece.terms >= terms};
        bsv_batch batch = {0};
        BSV_TRY(
            start_piece(run, first * terms + term, count * box.size.terms, call, &batch, error));
        if (on_host && first == 0 && term == 0)
            BSV_TRY(bsv_summer_reserve(&run->summer, &plan->problem, plan->engine, run->piece,
                                       terms, &plan->summer_buffer, error));
        if (bsv_summer_add(&run->summer, plan->engine, &box, &batch, on_host ? NULL : call,
                           &plan->tally, error))
            return name_refused(run, first * terms + term, error);
    }
    if (!on_host)
        return BSV_SUCCESS;
    const bsv_sum_stage *stage = &run->summer.stage;
    return bsv_summer_fetch(plan->engine, run->totals, stage->totals,
                            count * stage->width * (int64_t)sizeof *run->totals, error);
}

static bsv_code solve_sums(bsv_run *run, int64_t first, int64_t count, const bsv_gpu_call *call,
                           bsv_error *error) {
    bsv_plan *plan = run->plan;
    const bsv_site site = bsv_run_site(run, call->stream);
    bsv_queue queue = bsv_site_queue(&site, error);
    BSV_TRY(run->items > 0 ? add_terms(run, first, count, call, error)
                           : bsv_add_part(&run->summer.stage, count, 0, 0, &queue));
    bsv_batch sums = {.count = count};
    bsv_point_at_results(run, first, &sums);
    plan->tally.may_have_failed = true; /* as a sum of items that are ok may overflow */
    return bsv_finish_sums(&plan->problem, &plan->summed, run->totals, &sums, &queue);
}

static bsv_code solve_pieces(bsv_run *run, bsv_gpu_call call, bsv_error *error) {
    bsv_plan *plan = run->plan;
    if (call.is_lending && call.workspace) {
        char *start = (char *)call.workspace + -(uintptr_t)call.workspace % BSV_ALIGNMENT;
        call.workspace = start + bsv_lay_out_buffer(run, start);
    } else if (!call.is_lending) {
        const bsv_site site = bsv_run_site(run, call.stream);
        BSV_TRY(bsv_buffer_reserve(&plan->buffer, &site, run->buffer_bytes, error));
        bsv_lay_out_buffer(run, plan->buffer.memory);
    }
    const int64_t results = bsv_shape_count(&plan->result_batch);
    for (int64_t first = 0; first == 0 || first < results; first += run->piece.sums) {
        const int64_t count = bsv_min(run->piece.sums, results - first);
        BSV_TRY(plan->problem.stages.sums ? solve_sums(run, first, count, &call, error)
                                          : solve_items(run, first, count, &call, error));
        BSV_TRY(bsv_deliver_results(run, first, count, call.stream, error));
    }
    assert(run->gpu < 0 || run->backend); /* only the backend finds arrays on a GPU */
    const bool has_queued_more = run->gpu >= 0 && run->buffer_bytes > 0;
    return has_queued_more && call.waits ? run->backend->wait(run->gpu, call.stream, error)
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
    const bool on_gpu = place >= 0 || place == BSV_SAID_ON_GPU;
    if (!plan)
        return BSV_FAIL(error, BSV_INVALID, "the plan is NULL");
    BSV_TRY(bsv_plan_define(plan, error));
    if (plan->is_interrupted)
        return BSV_FAIL(error, BSV_FAILED, "the call was interrupted");
    plan->tally.may_have_failed = plan->tally.has_refused = false;
    run->plan = plan;
    run->backend = NULL;
    run->gpu = place >= 0 ? place : BSV_ON_HOST;
    run->items = bsv_shape_count(&plan->batch);
    BSV_TRY(bsv_run_arrays_list(plan, &run->list, error));
    if (!has_work(run))
        return BSV_SUCCESS;
    if (may_use_gpu(plan, place))
        BSV_TRY(bsv_find_backend(on_gpu, &run->backend, error));
    if (run->backend && place < BSV_ON_HOST)
        BSV_TRY(bsv_run_arrays_locate(&run->list, run->backend, on_gpu, &run->gpu, error));
    BSV_TRY(bsv_bound_sweeps_load(plan, run->backend, error));
    bsv_size_pieces(run);
    run->buffer_bytes = bsv_lay_out_buffer(run, NULL);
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

/* Sets `*bytes` to the engine's workspace, or to −1 if it keeps its own. */
static bsv_code measure_engine(const bsv_run *run, int64_t *bytes, bsv_error *error) {
    bsv_plan *plan = run->plan;
    const bsv_box_size piece = run->piece;
    BSV_TRY(bsv_plan_prepare_engine(
        plan, &(bsv_first_piece){piece.sums * piece.terms, .gpu = run->gpu}, error));
    if (!bsv_engine_can_enqueue(plan->engine)) {
        *bytes = -1;
        return BSV_SUCCESS;
    }
    /* A shorter last piece can need more, if the others are solved in parts and it is not. */
    const int64_t results = bsv_shape_count(&plan->result_batch);
    const int64_t counts[] = {piece.sums * piece.terms, results % piece.sums * piece.terms,
                              run->items / results % piece.terms};
    for (int i = 0; i < 3; i++) {
        int64_t own = 0;
        if (counts[i] > 0)
            BSV_TRY(bsv_engine_measure(plan->engine, counts[i], &own, error));
        *bytes = bsv_max(*bytes, own);
    }
    return BSV_SUCCESS;
}

static bsv_code measure(const bsv_run *run, int64_t *bytes, bsv_error *error) {
    if (run->items > 0)
        BSV_TRY(measure_engine(run, bytes, error));
    if (*bytes >= 0 && bsv_add(run->buffer_bytes, *bytes) > 0)
        *bytes = bsv_add(bsv_add(run->buffer_bytes, *bytes), BSV_ALIGNMENT);
    return BSV_SUCCESS;
}

bsv_code bsv_run_measure(bsv_run *run, int64_t *bytes, bsv_error *error) {
    *bytes = 0;
    if (!has_work(run))
        return BSV_SUCCESS;
    void *context = NULL;
    BSV_TRY(run->backend->save_context(&context, error));
    return restore_context(run, context, measure(run, bytes, error), error);
}

bsv_code bsv_run_refuse_to_enqueue(const bsv_run *run, bsv_error *error) {
    const bsv_plan *plan = run->plan;
    if (plan->problem.stages.groups)
        return BSV_FAIL(error, BSV_INVALID,
                        "the call must wait, because the host sorts the items by mask and sizes");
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
    if (!has_work(run))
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
