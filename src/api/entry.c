/* The public functions that solve what is bound to a plan, and that measure its workspace. */
#include <inttypes.h>

#include "api/run.h"

static bsv_code run_and_wait(bsv_plan *plan, void *where, bsv_error *error) {
    int place = where == BSV_HOST ? BSV_SAID_ON_HOST : BSV_SAID_ON_GPU;
    if (plan && plan->is_fixed)
        place = BSV_ON_HOST;
    bsv_run run;
    BSV_TRY(bsv_run_start(&run, plan, place, error));
    return bsv_run_solve(&run, &(bsv_gpu_call){where, .waits = true}, error);
}

bsv_code bsv_plan_run(bsv_plan *plan, void *where, bsv_error *error) {
    bsv_error own;
    return bsv_report(run_and_wait(plan, where, &own), &own, error);
}

static bsv_code start_and_measure(bsv_run *run, bsv_plan *plan, int64_t *bytes, bsv_error *error) {
    if (!bytes)
        return BSV_FAIL(error, BSV_INVALID, "the place for the size is NULL");
    int64_t needed = 0;
    BSV_TRY(bsv_run_start(run, plan, BSV_SAID_ON_GPU, error));
    BSV_TRY(bsv_run_measure(run, &needed, error));
    if (needed < 0)
        return bsv_run_refuse_to_enqueue(run, error);
    *bytes = needed;
    return BSV_SUCCESS;
}

bsv_code bsv_plan_workspace(bsv_plan *plan, int64_t *bytes, bsv_error *error) {
    bsv_error own;
    bsv_run run;
    return bsv_report(start_and_measure(&run, plan, bytes, &own), &own, error);
}

/* Checks the first `needed` of the `bytes` at `workspace`. */
static bsv_code check_workspace(const bsv_run *run, void *workspace, int64_t bytes, int64_t needed,
                                bsv_error *error) {
    if (bytes < needed)
        return BSV_FAIL(error, BSV_INVALID,
                        "the workspace has %" PRId64 " bytes, and these arrays need %" PRId64,
                        bytes, needed);
    if (needed == 0)
        return BSV_SUCCESS;
    bsv_memory_place place = {.gpu = -1};
    if (workspace)
        BSV_TRY(run->backend->locate(workspace, &place, error));
    if (place.gpu != run->gpu)
        return BSV_FAIL(error, BSV_INVALID,
                        "the workspace is not in the memory of the arrays' GPU");
    bsv_view view = {workspace, .element_bytes = 1};
    bsv_view_append(&view, needed, 1);
    const char *name = bsv_run_arrays_overlapping(&run->list, &view);
    return name ? BSV_FAIL(error, BSV_INVALID, "the workspace overlaps the array %s", name)
                : BSV_SUCCESS;
}

static bsv_code enqueue(bsv_plan *plan, void *stream, void *workspace, int64_t bytes,
                        bsv_error *error) {
    if (stream == BSV_HOST)
        return BSV_FAIL(error, BSV_INVALID,
                        "only arrays in GPU memory can be enqueued; use bsv_plan_run");
    bsv_run run;
    int64_t needed = 0;
    BSV_TRY(start_and_measure(&run, plan, &needed, error));
    BSV_TRY(check_workspace(&run, workspace, bytes, needed, error));
    const bsv_gpu_call call = {stream, .is_lending = true, .workspace = needed ? workspace : NULL};
    return bsv_run_solve(&run, &call, error);
}

bsv_code bsv_plan_enqueue(bsv_plan *plan, void *stream, void *workspace, int64_t bytes,
                          bsv_error *error) {
    bsv_error own;
    return bsv_report(enqueue(plan, stream, workspace, bytes, &own), &own, error);
}
