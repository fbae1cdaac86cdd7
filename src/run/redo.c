#include "run/redo.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/amendment.h"
#include "io/transfer.h"
#include "run/held_files.h"
#include "run/history.h"
#include "run/json.h"
#include "run/selection.h"

/* On rank 0, what puts the new results into a copy of the output. */
typedef struct {
    bsv_revision *revision;
    const bsv_result_file *old;
    bsv_census census; /* of that */
    bsv_result_file *side;
    bsv_output output;
    bsv_layout layout;
    bsv_redone earlier, redone;
    int64_t carried; /* of the earlier ones */
    json_t *runs, *weights, *side_weights;
} mender;

/* Lists the items before `stop` that an earlier redo has solved. */
static bsv_code carry_earlier(mender *self, int64_t stop, bsv_error *error) {
    const bsv_redone *earlier = &self->earlier;
    for (; self->carried < earlier->count && earlier->items[self->carried] < stop; self->carried++)
        BSV_TRY(bsv_redone_add(&self->redone, earlier->items[self->carried],
                               earlier->runs[self->carried], error));
    return BSV_SUCCESS;
}

static bsv_code put_items(mender *self, int64_t first, int64_t count, bsv_error *error) {
    const bsv_transfer_target target = {&self->output, &self->layout,
                                        bsv_result_file_dataset(self->old, 0)->by_columns};
    BSV_TRY(bsv_transfer_items(self->side, first, count, &target, first, error));
    BSV_TRY(carry_earlier(self, first, error));
    self->carried = bsv_redone_before(&self->earlier, first + count);
    for (int64_t item = first; item < first + count; item++) {
        BSV_TRY(bsv_redone_add(&self->redone, item, (int64_t)json_array_size(self->runs), error));
        if (self->weights && json_array_set(self->weights, (size_t)item,
                                            json_array_get(self->side_weights, (size_t)item)) != 0)
            return BSV_FAIL(error, BSV_INVALID, "its attribute `weight_totals` is damaged");
    }
    self->revision->changed += count;
    return BSV_SUCCESS;
}

/* An item that was skipped and is so again has not changed. */
static bsv_code put_all(mender *self, bsv_error *error) {
    enum { STRETCH = 1 << 15 };
    uint8_t before[STRETCH], now[STRETCH];
    for (int64_t first = 0; first < self->census.count; first += STRETCH) {
        const int64_t count = bsv_min(STRETCH, self->census.count - first);
        BSV_TRY(bsv_result_file_statuses(self->old, first, count, before, error));
        BSV_TRY(bsv_result_file_statuses(self->side, first, count, now, error));
        for (int64_t start = 0, stop = 0; start < count; start = ++stop) {
            while (stop < count && bsv_is_selected(self->revision->job, before[stop]) &&
                   (before[stop] != BSV_SKIPPED || now[stop] != BSV_SKIPPED))
                stop++;
            if (stop > start)
                BSV_TRY(put_items(self, first + start, stop - start, error));
        }
    }
    return carry_earlier(self, self->census.count, error);
}

/* Every failed term was in a sum that has been computed again, so the failures are the new run's.
 * The terms of the sums that it left out count as skipped there. */
static bsv_tally tally_of_terms(const mender *self) {
    const bsv_run *run = &self->revision->run;
    const bsv_tally *old = &self->census.tally;
    bsv_tally tally = run->tally;
    if (run->unsolved == bsv_run_items(run))
        return tally;
    const int64_t skipped = bsv_min(old->counts[BSV_SKIPPED], tally.counts[BSV_SKIPPED]);
    tally.counts[BSV_OK] += tally.counts[BSV_SKIPPED] - skipped;
    tally.counts[BSV_SKIPPED] = skipped;
    tally.max_residual = fmaxf(tally.max_residual, old->max_residual);
    tally.rank_deficient = bsv_max(tally.rank_deficient, old->rank_deficient);
    return tally;
}

/* Returns whether an item of the file has been redone. In a sum over the files, each has. */
static bool has_redone_item(const mender *self, int64_t file) {
    const bsv_run *run = &self->revision->run;
    const bsv_shape *batch = &run->layout.batch;
    if (run->items.given || run->problem.stages.summation.axes & 1)
        return true;
    const int64_t row_items = bsv_shape_count(batch) / batch->dims[0],
                  *starts = run->campaign.starts;
    return bsv_redone_before(&self->redone, starts[file + 1] * row_items) >
           bsv_redone_before(&self->redone, starts[file] * row_items);
}

/* The rows of the files that may have been mended describe them as they are now. */
static bsv_code update_catalog(const mender *self, bsv_catalog *catalog, bsv_error *error) {
    BSV_TRY(bsv_result_file_catalog(self->old, catalog, error));
    for (bsv_cell cell = {0};
         catalog->rows > 0 && bsv_catalog_next(&self->revision->run.campaign.catalog, &cell);)
        if (has_redone_item(self, cell.row))
            BSV_TRY(bsv_catalog_put(catalog, cell.row, &cell.value, error));
    return BSV_SUCCESS;
}

/* After a redo with --skip-failed, every sum is as a run with that option would have made it. */
static json_t *options_of_whole(const mender *self) {
    json_t *options = bsv_json_recorded(bsv_result_file_record(self->old), "options");
    return self->revision->run.problem.stages.asked.skip_failed
               ? bsv_json_set(options, "skip-failed", json_true())
               : options;
}

static bsv_code complete(mender *self, bsv_error *error) {
    const bsv_record *record = bsv_result_file_record(self->side);
    json_t *entry = bsv_json_set(bsv_run_entry(record, "redo", self->revision->solved), "options",
                                 bsv_json_recorded(record, "options"));
    const bsv_tally tally = tally_of_terms(self);
    char *texts[] = {bsv_json_dump(bsv_json_append(json_incref(self->runs), entry)),
                     bsv_tally_text(&tally), bsv_json_dump(json_incref(self->weights)),
                     bsv_json_dump(options_of_whole(self))};
    const bsv_attribute attributes[] = {
        {"format_version", .is_integer = true, .integer = BSV_FORMAT_VERSION},
        {"runs", .text = texts[0]},
        {"options", .text = texts[3]},
        {"tally", .text = texts[1]},
        {"weight_totals", .text = texts[2]}};
    bsv_catalog catalog = {0};
    bsv_code code = texts[0] && texts[1] && texts[3] && (texts[2] || !self->weights)
                        ? update_catalog(self, &catalog, error)
                        : BSV_OUT_OF_MEMORY(error);
    const bsv_amendment amendment = {self->layout.for_matlab,
                                     3 + self->census.has_sums + (self->weights != NULL),
                                     attributes,
                                     catalog.rows > 0 ? &catalog : NULL,
                                     .redone = &self->redone,
                                     .predecessor = self->revision->job->output};
    if (code == BSV_SUCCESS)
        code = bsv_amend(&self->output, &amendment, error);
    bsv_catalog_free(&catalog);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        free(texts[i]);
    return code;
}

static bsv_code mend(mender *self, bsv_error *error) {
    BSV_TRY(bsv_result_file_open(self->revision->side, &self->side, error));
    self->side_weights = bsv_json_recorded(bsv_result_file_record(self->side), "weight_totals");
    BSV_TRY(bsv_output_create_copy(&self->output, &self->layout, error));
    BSV_TRY(put_all(self, error));
    BSV_TRY(complete(self, error));
    BSV_TRY(bsv_result_file_check_unchanged(self->old, error));
    return self->revision->changed > 0 ? bsv_output_publish(&self->output, error) : BSV_SUCCESS;
}

/* Everything that can be known before the work. */
static bsv_code examine(mender *self, bsv_error *error) {
    const bsv_job *job = self->revision->job;
    const bsv_record *record = bsv_result_file_record(self->old);
    BSV_TRY(bsv_output_name(&self->output, job->output, true, error));
    self->output.is_derived = true;
    BSV_TRY(bsv_take_census(self->old, &self->census, error));
    BSV_TRY(bsv_refuse_pending(self->old, &self->census, error));
    if (access(self->output.partial, F_OK) == 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s is to replace %s; finish it with --resume, or remove it",
                        self->output.partial, job->output);
    self->layout = bsv_result_file_layout(self->old, bsv_result_file_is_for_matlab(self->old));
    if (bsv_layout_locate(job->output, &self->layout, &self->output.extents, error))
        return bsv_error_prefix(
            error,
            "%s was rewritten by another program; `batchsolve merge` makes a plain copy of it",
            job->output);
    self->runs = bsv_runs_of(record, "solve", bsv_tally_items(&self->census.tally));
    self->weights = self->census.has_sums ? bsv_json_recorded(record, "weight_totals") : NULL;
    return self->runs ? bsv_result_file_redone(self->old, &self->earlier, error)
                      : BSV_OUT_OF_MEMORY(error);
}

static bsv_code redo(mender *self, bsv_error *error) {
    bsv_revision *revision = self->revision;
    const bsv_world *world = revision->world;
    const bool is_root = world->rank == 0;
    bsv_job *job = &revision->side_job;
    int64_t others = 0;
    *job = *revision->job;
    BSV_TRY(bsv_revision_name_side(revision, ".redo", error));
    BSV_TRY(bsv_world_agree(world, is_root ? examine(self, error) : BSV_SUCCESS, error));
    BSV_TRY(bsv_list_input_files(world, job, job->output, &revision->files, &others, error));
    job->files = revision->files.count > 0 ? &revision->files : NULL;
    job->revised = job->output;
    job->output = revision->side;
    job->force = true;
    BSV_TRY(bsv_revision_prepare(revision, error));
    if (job->dry_run)
        return BSV_SUCCESS;
    if (revision->run.unsolved == 0) /* a kill just after a redo leaves its side */
        return bsv_world_agree(
            world, is_root ? bsv_revision_remove_side(revision, error) : BSV_SUCCESS, error);
    BSV_TRY(bsv_world_agree(
        world, is_root ? bsv_revision_check_room(revision, 0, error) : BSV_SUCCESS, error));
    bsv_code code = bsv_revision_execute(revision, error);
    const bool is_finished = code == BSV_SUCCESS && !revision->is_stopped;
    if (is_finished)
        code = bsv_world_agree(world, is_root ? mend(self, error) : BSV_SUCCESS, error);
    bsv_error unused; /* if the side stays, the next redo replaces it */
    if (is_root && is_finished)
        bsv_revision_remove_side(revision, &unused);
    else if (is_root)
        bsv_output_discard(&revision->run.output);
    if (code != BSV_SUCCESS)
        bsv_append(error->message, sizeof error->message, "; %s is as it was",
                   revision->job->output);
    return code;
}

bsv_code bsv_redo(bsv_revision *revision, bsv_error *error) {
    mender self = {revision, revision->job->failures, .output.descriptor = -1};
    const bsv_code code = redo(&self, error);
    if (bsv_output_is_staged(&self.output))
        bsv_output_discard(&self.output);
    bsv_output_close(&self.output);
    bsv_result_file_close(self.side);
    bsv_redone_free(&self.earlier);
    bsv_redone_free(&self.redone);
    json_decref(self.runs);
    json_decref(self.weights);
    json_decref(self.side_weights);
    return code;
}
