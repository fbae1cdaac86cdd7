#include "run/resume.h"

#include <string.h>
#include <unistd.h>

#include "io/result_file.h"
#include "run/folding.h"
#include "run/lineage.h"
#include "run/option_comparison.h"
#include "run/provenance.h"
#include "run/range_recovery.h"
#include "run/results.h"

#define START_AGAIN "use --force instead of --resume to start again"

static bsv_code compare_options(json_t *before, json_t *now, bsv_error *error) {
    const char *differing = bsv_differing_option(before, now, true);
    if (!differing)
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID,
                    "--%s was %s, and now is %s; repeat the options, or " START_AGAIN, differing,
                    bsv_recorded_value_text(json_object_get(before, differing)).text,
                    bsv_recorded_value_text(json_object_get(now, differing)).text);
}

static time_t start_of(const bsv_record *record) {
    struct tm utc = {0};
    return strptime(bsv_record_text(record, "started"), "%Y-%m-%dT%H:%M:%SZ", &utc) ? timegm(&utc)
                                                                                    : 0;
}

static bsv_code check_same_job(const bsv_run *run, bool has_same_stamp, bsv_error *error) {
    const bsv_record *record = &run->earlier;
    const char *operation = bsv_record_text(record, "operation");
    if (strcmp(operation, run->problem.operation->name) != 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "it holds results of %s, and this job is %s; " START_AGAIN, operation,
                        run->problem.operation->name);
    const char *input = run->job->input.file, *earlier = bsv_record_text(record, "input");
    if (!run->job->trust_input && !has_same_stamp)
        return BSV_FAIL(
            error, BSV_INVALID,
            "the input %s has changed in the place, size or times of a file, and so may "
            "its numbers; if it was only copied, moved or touched, add --trust-input, or "
            "else " START_AGAIN,
            input);
    json_t *before = json_loads(bsv_record_text(record, "options"), 0, NULL);
    json_t *now = bsv_provenance_options(run);
    /* The first release, known by its short stamps, did not record these options. */
    if (bsv_is_short_stamp(bsv_record_text(record, "input_stamp"))) {
        json_object_del(now, "unwritten-as-fill");
        json_object_del(now, "keep-ill-conditioned");
        if (!json_object_get(before, "rcond") && run->job->solver.options.rcond == 0)
            json_object_del(now, "rcond");
    }
    bsv_code code;
    if (!now)
        code = BSV_OUT_OF_MEMORY(error);
    else if (json_is_object(before))
        code = compare_options(before, now, error);
    else
        code = BSV_FAIL(error, BSV_INVALID, "its options are damaged; " START_AGAIN);
    json_decref(before);
    json_decref(now);
    BSV_TRY(code);
    if (strcmp(bsv_record_text(record, "input_sample"), run->identity.sample) != 0)
        return BSV_FAIL(
            error, BSV_INVALID,
            "the input %s has changed: its shape, type or numbers are not those that %s "
            "had; " START_AGAIN,
            input, earlier);
    return BSV_SUCCESS;
}

/* Adds each item of the earlier output either to the tally or to the pending items. */
static bsv_code take_stretch(void *context, int64_t first, const bsv_batch *batch,
                             bsv_error *error) {
    bsv_run *run = context;
    if (run->found == BSV_FOUND_PARTIAL && !bsv_lineage_has_same_file(run))
        BSV_TRY(bsv_lineage_unmark_gaps(run, first, batch->count, batch->status, error));
    bsv_batch with_sizes = *batch;
    void *memory = NULL;
    const bsv_code code =
        bsv_input_read_grouping(run->input, run->items.start + first, &with_sizes, &memory, error);
    if (code == BSV_SUCCESS)
        bsv_tally_add(&run->tally, &run->problem, run->items.start + first, &with_sizes);
    free(memory);
    BSV_TRY(code);
    for (int64_t i = 0; i < batch->count; i++)
        if (batch->status[i] == BSV_PENDING)
            BSV_TRY(bsv_pending_add(&run->pending, (bsv_block){first + i, 1}, error));
    return BSV_SUCCESS;
}

static bsv_code recover_items(bsv_run *run, const char *file, bsv_error *error) {
    BSV_TRY(bsv_layout_locate(file, &run->layout, &run->output.extents, error));
    BSV_TRY(bsv_results_scan(&run->output, &run->problem, bsv_run_items(run), true, take_stretch,
                             run, error));
    if (bsv_tally_items(&run->tally) + run->pending.items != bsv_run_items(run))
        return BSV_FAIL(error, BSV_INVALID, "its /status is damaged; " START_AGAIN);
    return BSV_SUCCESS;
}

static bsv_code recover_sums(bsv_run *run, const char *file, bool checks_input, bsv_error *error) {
    if (bsv_recover_ranges(run, file, checks_input, error)) {
        bsv_append(error->message, sizeof error->message, "; " START_AGAIN);
        return error->code;
    }
    if (run->is_folded && bsv_run_pending_items(run) != 0)
        return BSV_FAIL(error, BSV_INVALID, "its attribute `tally` is damaged; " START_AGAIN);
    if (!run->is_folded && run->found == BSV_FOUND_FINISHED)
        return BSV_FAIL(error, BSV_INVALID, "its sums are not finished; rename it to %s",
                        run->output.partial);
    return run->is_folded ? bsv_count_failed_sums(run, error) : BSV_SUCCESS;
}

static bsv_code examine(bsv_run *run, const char *file, bsv_error *error) {
    BSV_TRY(bsv_record_read(file, &run->earlier, error));
    BSV_TRY(bsv_record_check_format(&run->earlier, error));
    const char *stamp = bsv_record_text(&run->earlier, "input_stamp");
    bsv_stamp_match match = BSV_STAMP_DIFFERS;
    BSV_TRY(bsv_input_match_stamp(run->input, &run->identity, stamp, start_of(&run->earlier),
                                  &match, error));
    BSV_TRY(check_same_job(run, match != BSV_STAMP_DIFFERS, error));
    /* What is stored is checked against the input, unless that is the one that the last run saw.
     * The recorded stamp is that of the first run, so the id of the last run decides. An output
     * with a short stamp has no such id, and there the stamp decides. */
    const bool checks_input = !bsv_lineage_has_same_input(run) && !run->job->dry_run &&
                              !(match == BSV_STAMP_SAME && bsv_is_short_stamp(stamp));
    run->output_bytes = bsv_output_bytes(&run->output);
    BSV_TRY(run->problem.stages.sums ? recover_sums(run, file, checks_input, error)
                                     : recover_items(run, file, error));
    if (run->found == BSV_FOUND_FINISHED && run->pending.items > 0)
        return BSV_FAIL(error, BSV_INVALID, "it has pending items; rename it to %s",
                        run->output.partial);
    if (run->found == BSV_FOUND_PARTIAL)
        BSV_TRY(bsv_output_continue(&run->output, bsv_record_number(&run->earlier, "forced") != 0,
                                    error));
    if (!checks_input || (run->problem.stages.sums && !run->is_folded) ||
        bsv_lineage_check_results(run, file, error) == BSV_SUCCESS)
        return BSV_SUCCESS;
    bsv_append(error->message, sizeof error->message, "; " START_AGAIN);
    return error->code;
}

bsv_code bsv_resume_examine(bsv_run *run, bsv_error *error) {
    BSV_TRY(bsv_output_find(&run->output, !run->job->dry_run, &run->found, error));
    if (run->found == BSV_FOUND_NOTHING)
        return BSV_SUCCESS;
    const char *file = run->found == BSV_FOUND_PARTIAL ? run->output.partial : run->output.final;
    if (examine(run, file, error)) {
        if (*bsv_record_text(&run->earlier, "runs"))
            return BSV_FAIL(
                error, BSV_INVALID,
                "cannot resume %s: it is finished, and --append, merge or redo has made it; "
                "--append adds files to it",
                file);
        if (strcmp(bsv_record_text(&run->earlier, "version"), "0.1.0") == 0)
            bsv_append(error->message, sizeof error->message,
                       "; version 0.1.0 wrote it, and misread some inputs (see CHANGELOG.md)");
        return bsv_error_prefix(error, "cannot resume %s", file);
    }
    bsv_provenance_recall(run);
    return BSV_SUCCESS;
}

void bsv_resume_recall_reading(bsv_run *run) {
    const bsv_output *output = &run->output;
    bsv_earlier_reading earlier = {0};
    if (run->world->rank == 0) {
        const char *file = access(output->partial, F_OK) == 0 ? output->partial : output->final;
        bsv_record record = {0};
        bsv_error unused; /* a file that cannot be read is refused when it is examined */
        if (bsv_is_result_file(file) && bsv_record_read(file, &record, &unused) == BSV_SUCCESS)
            earlier = bsv_provenance_reading(&record);
        bsv_record_free(&record);
    }
    bsv_world_broadcast(run->world, &earlier, sizeof earlier);
    bsv_read_as_earlier(&earlier, &run->request);
    bsv_judge_as_earlier(&earlier, run->job->operation, &run->options);
}
