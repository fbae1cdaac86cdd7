#include "run/selection.h"

#include "run/json.h"
#include "run/option_comparison.h"
#include "run/provenance.h"
#include "run/results.h"

enum { STRETCH = 1 << 15 };

/* These decide what the axes of the results mean. */
static bsv_code compare_meanings(const bsv_run *run, const bsv_record *record, bsv_error *error) {
    static const char *const fixed[] = {"items",     "join",    "grid",      "subset",
                                        "rows",      "project", "histogram", "broadening",
                                        "mean-over", "sum-over"};
    json_t *before = bsv_json_recorded(record, "options"), *now = bsv_provenance_options(run);
    bsv_code code = now ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
    for (size_t i = 0; code == BSV_SUCCESS && i < sizeof fixed / sizeof *fixed; i++) {
        const bsv_text old = bsv_recorded_value_text(json_object_get(before, fixed[i])),
                       given = bsv_recorded_value_text(json_object_get(now, fixed[i]));
        if (strcmp(old.text, given.text) != 0)
            code = BSV_FAIL(
                error, BSV_INVALID,
                "--%s was %s for %s, and redo cannot make it %s, as the other items keep theirs",
                fixed[i], old.text, run->job->revised, given.text);
    }
    json_decref(before);
    json_decref(now);
    return code;
}

static bsv_code compare_lengths(const bsv_run *run, bsv_error *error) {
    bsv_catalog catalog = {0};
    bsv_code code = bsv_result_file_catalog(run->job->failures, &catalog, error);
    for (bsv_cell cell = {0}; code == BSV_SUCCESS && bsv_catalog_next(&catalog, &cell);)
        if (strcmp(cell.value.name, BSV_LENGTH_COLUMN) == 0 &&
            cell.value.integer != run->campaign.entries[cell.row].length)
            code = BSV_FAIL(
                error, BSV_INVALID, "the first axis of %s has length %lld, and had %lld for %s",
                run->job->files->names[cell.row], (long long)run->campaign.entries[cell.row].length,
                (long long)cell.value.integer, run->job->revised);
    bsv_catalog_free(&catalog);
    return code;
}

/* Returns the shape of an item of a dataset, with its matrices by rows. */
static bsv_shape by_rows(const bsv_shape *item, bool by_columns) {
    return by_columns ? bsv_shape_reversed(item) : *item;
}

bsv_code bsv_check_can_redo(const bsv_run *run, bsv_error *error) {
    const bsv_result_file *old = run->job->failures;
    const char *name = run->job->revised;
    BSV_TRY(compare_meanings(run, bsv_result_file_record(old), error));
    if (!bsv_shape_equal(&run->layout.batch, bsv_result_file_batch(old)))
        return BSV_FAIL(error, BSV_INVALID, "%s gives a batch of shape %s, and %s has one of %s",
                        run->job->input.file, bsv_shape_text(&run->layout.batch).text, name,
                        bsv_shape_text(bsv_result_file_batch(old)).text);
    if (run->job->files)
        BSV_TRY(compare_lengths(run, error));
    int unmatched = 0;
    while (bsv_result_file_dataset(old, unmatched))
        unmatched++;
    for (const bsv_dataset *each = run->layout.datasets;
         each < run->layout.datasets + run->layout.dataset_count; each++) {
        const bsv_result_dataset *kept = bsv_result_file_find(old, each->name);
        if (!kept && strcmp(each->name, "rcond") == 0) /* the cholesky of 0.1.0 had none */
            continue;
        if (!kept)
            return BSV_FAIL(error, BSV_INVALID, "these options give /%s, which %s lacks",
                            each->name, name);
        const bsv_shape shape = by_rows(&each->item, run->problem.options.column_major),
                        expected = by_rows(&kept->item, kept->by_columns);
        if (!bsv_shape_equal(&shape, &expected) ||
            (each->content == BSV_NUMBERS &&
             bsv_type_is_complex(each->type) > bsv_type_is_complex(kept->type)))
            return BSV_FAIL(error, BSV_INVALID,
                            "an item of /%s would be %s %s, and in %s it is %s %s", each->name,
                            bsv_dataset_type_name(each), bsv_shape_text(&shape).text, name,
                            bsv_type_name(kept->type), bsv_shape_text(&expected).text);
        unmatched--;
    }
    return unmatched == 0
               ? BSV_SUCCESS
               : BSV_FAIL(error, BSV_INVALID, "these options give fewer results than %s has", name);
}

bool bsv_is_selected(const bsv_job *job, uint8_t status) {
    return bsv_is_failure(status) || (status == BSV_SKIPPED && job->redoes_skipped);
}

/* Sets `*found` to whether any of the output's items in `span` is selected. Unless `pending` is
 * NULL, those are added to it. */
static bsv_code scan(const bsv_job *job, bsv_block span, bsv_pending *pending, bool *found,
                     bsv_error *error) {
    uint8_t status[STRETCH];
    *found = false;
    for (int64_t first = span.first; first < span.first + span.count; first += STRETCH) {
        const int64_t count = bsv_min(STRETCH, span.first + span.count - first);
        BSV_TRY(bsv_result_file_statuses(job->failures, first, count, status, error));
        for (int64_t i = 0; i < count; i++) {
            *found |= bsv_is_selected(job, status[i]);
            if (pending && bsv_is_selected(job, status[i]))
                BSV_TRY(bsv_pending_add(pending, (bsv_block){first + i, 1}, error));
        }
    }
    return BSV_SUCCESS;
}

bsv_code bsv_select_failures(bsv_run *run, bsv_error *error) {
    int64_t *skipped = &run->tally.counts[BSV_SKIPPED];
    bool is_selected = false;
    if (!run->problem.stages.sums) {
        BSV_TRY(
            scan(run->job, (bsv_block){0, bsv_run_items(run)}, &run->pending, &is_selected, error));
        *skipped = bsv_run_items(run) - run->pending.items;
        return BSV_SUCCESS;
    }
    for (int64_t index = 0; index < bsv_range_count(&run->ranges); index++) {
        const bsv_region region = bsv_range_region(&run->ranges, index);
        BSV_TRY(scan(run->job, (bsv_block){region.first_sum, region.size.sums}, NULL, &is_selected,
                     error));
        if (is_selected)
            BSV_TRY(bsv_pending_add(&run->pending, (bsv_block){index, 1}, error));
        else
            *skipped += region.size.sums * region.size.terms;
    }
    return BSV_SUCCESS;
}

bsv_code bsv_mark_unselected(const bsv_run *run, bsv_error *error) {
    const bool has_sums = run->problem.stages.sums;
    const int dataset = has_sums ? run->ranges.first_dataset + BSV_PROGRESS_DONE
                                 : bsv_results_status_dataset(&run->problem);
    const int64_t count = has_sums ? bsv_range_count(&run->ranges) : bsv_run_items(run);
    uint8_t marks[STRETCH];
    for (int64_t first = 0, number = 0; first < count; first += STRETCH) {
        const int64_t stop = bsv_min(first + STRETCH, count);
        memset(marks, has_sums ? BSV_OK : BSV_SKIPPED, sizeof marks);
        while (number < run->pending.items) {
            const bsv_block block = bsv_pending_locate(&run->pending, (bsv_block){number, STRETCH});
            const int64_t taken = bsv_min(block.count, stop - block.first);
            if (taken <= 0)
                break;
            memset(marks + (block.first - first), BSV_PENDING, (size_t)taken);
            number += taken;
        }
        BSV_TRY(bsv_output_write(&run->output, dataset, first, stop - first, marks, error));
    }
    return BSV_SUCCESS;
}
