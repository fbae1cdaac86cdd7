#include "run/publication.h"

#include <inttypes.h>

#include "base/system.h"
#include "run/diagnosis.h"
#include "run/folding.h"
#include "run/lineage.h"
#include "run/provenance.h"
#include "run/results.h"
#include "run/selection.h"

static bsv_code create_output(bsv_run *run, bsv_error *error) {
    bsv_provenance provenance;
    bsv_code code = bsv_provenance_make(run, &provenance, error);
    if (code == BSV_SUCCESS) {
        bsv_layout layout = run->layout;
        if (run->problem.stages.sums)
            bsv_ranges_lay_out(&run->ranges, &run->problem, &layout);
        layout.attributes = provenance.attributes;
        layout.attribute_count = provenance.count;
        code = bsv_output_create(&run->output, &layout, error);
    }
    bsv_provenance_free(&provenance);
    return code;
}

static bsv_code record(const bsv_run *run, bsv_error *error) {
    bsv_attribute changing[BSV_CHANGING_ATTRIBUTES];
    bsv_provenance_changing(run, changing);
    return bsv_output_update(&run->output, changing, BSV_CHANGING_ATTRIBUTES, error);
}

/* On rank 0: creates the output if none was found, and marks it with a new id. */
static bsv_code take_output(bsv_run *run, bsv_error *error) {
    if (run->found == BSV_FOUND_NOTHING)
        BSV_TRY(create_output(run, error));
    if (run->job->failures)
        BSV_TRY(bsv_mark_unselected(run, error));
    BSV_TRY(bsv_results_write_rows(&run->output, &run->outcome, error));
    run->output_bytes = bsv_output_bytes(&run->output);
    BSV_TRY(bsv_lineage_new_id(run, &run->id, error));
    return record(run, error);
}

/* Opens rank 0's file on another rank. It checks the run's id first, because a node's local disk
 * may hold a different file of the same name. */
static bsv_code join(bsv_run *run, const char *name, bsv_error *error) {
    bsv_record seen = {0};
    bsv_code code = bsv_record_read(name, &seen, error);
    if (code != BSV_SUCCESS || bsv_record_number(&seen, "run_id") != (double)run->id)
        code = BSV_FAIL(error, BSV_INVALID, "it does not see the %s that rank 0 writes", name);
    bsv_record_free(&seen);
    return code == BSV_SUCCESS ? bsv_output_join(&run->output, name, error) : code;
}

/* Collective. Fails unless every rank can safely write into the file. */
static bsv_code try_direct(bsv_run *run, bsv_error *error) {
    const bsv_world *world = run->world;
    const char *remote = world->rank == 0 ? bsv_output_incoherent_system(&run->output) : NULL;
    const bool matters = run->job->write == BSV_WRITE_AUTO || run->placement.nodes > 1;
    BSV_TRY(bsv_world_agree(
        world,
        remote && matters
            ? BSV_FAIL(error, BSV_INVALID,
                       "%s is on %s, where the writes of several nodes can undo each other",
                       run->output.final, remote)
            : BSV_SUCCESS,
        error));
    bool is_staged = bsv_output_is_staged(&run->output);
    bsv_world_broadcast(world, &is_staged, sizeof is_staged);
    const char *name = is_staged ? run->output.staging : run->output.partial;
    return bsv_world_agree(world, world->rank == 0 ? BSV_SUCCESS : join(run, name, error), error);
}

bsv_code bsv_run_open_output(bsv_run *run, bsv_error *error) {
    const bsv_world *world = run->world;
    const bool is_root = world->rank == 0, is_new = run->found == BSV_FOUND_NOTHING;
    bsv_provenance_begin(run);
    BSV_TRY(bsv_world_agree(world, is_root ? take_output(run, error) : BSV_SUCCESS, error));
    bsv_world_broadcast(world, &run->output.extents, sizeof run->output.extents);
    bsv_world_broadcast(world, &run->ranges.first_dataset, sizeof run->ranges.first_dataset);
    bsv_world_broadcast(world, &run->id, sizeof run->id);
    run->gathers = run->job->write == BSV_WRITE_GATHER;
    if (run->gathers || world->size == 1 || try_direct(run, error) == BSV_SUCCESS)
        return BSV_SUCCESS;
    run->gathers = run->job->write == BSV_WRITE_AUTO;
    if (run->gathers) {
        bsv_append(run->write_reason.text, sizeof run->write_reason.text, "%s", error->message);
        return BSV_SUCCESS;
    }
    if (is_root && is_new)
        bsv_output_discard(&run->output);
    bsv_append(error->message, sizeof error->message, "; use --write gather");
    return error->code;
}

static bsv_code refuse_gap(const bsv_run *run, const char *unit, int64_t index, bsv_error *error) {
    return BSV_FAIL(error, BSV_FAILED,
                    "%s lacks %s %" PRId64 ", which was written to it; the nodes do not share "
                    "a coherent file system there, so start again with --write gather",
                    run->output.partial, unit, index);
}

/* Fails if an item is pending in the file although the ranks have reported every item as
 * written. */
static bsv_code confirm(void *context, int64_t first, const bsv_batch *batch, bsv_error *error) {
    for (int64_t i = 0; i < batch->count; i++)
        if (batch->status[i] == BSV_PENDING)
            return refuse_gap(context, "item", first + i, error);
    return BSV_SUCCESS;
}

/* Does the same for the ranges of a job of sums, and then folds them. */
static bsv_code confirm_and_fold(bsv_run *run, bsv_error *error) {
    for (int64_t index = 0; index < bsv_range_count(&run->ranges); index++) {
        uint8_t mark = BSV_PENDING;
        BSV_TRY(bsv_output_read(&run->output, run->ranges.first_dataset + BSV_PROGRESS_DONE, index,
                                1, &mark, error));
        if (mark != BSV_OK)
            return refuse_gap(run, "range", index, error);
    }
    return bsv_fold(run, error);
}

bsv_code bsv_run_conclude_output(bsv_run *run, bsv_error *error) {
    const bool is_complete = bsv_run_pending_items(run) == 0;
    if (is_complete && !run->problem.stages.sums)
        BSV_TRY(bsv_results_scan(&run->output, &run->problem, bsv_run_items(run), false, confirm,
                                 run, error));
    else if (is_complete && !run->is_folded)
        BSV_TRY(confirm_and_fold(run, error));
    BSV_TRY(bsv_run_diagnose(run, error));
    run->seconds += bsv_seconds() - run->start;
    BSV_TRY(record(run, error));
    return is_complete ? bsv_output_publish(&run->output, error)
                       : bsv_output_sync(&run->output, error);
}
