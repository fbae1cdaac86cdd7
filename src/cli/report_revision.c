#include "cli/report_revision.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/report.h"
#include "run/json.h"

/* A finished output. */
typedef struct {
    const char *name;
    bsv_result_file *file;
    bsv_census census;
    bsv_catalog catalog;
    struct stat status;
} summary;

void bsv_announce_run(const bsv_run *run) {
    bsv_report_warnings(run);
    if (!run->job->quiet)
        bsv_report_start(run);
}

static bsv_code sum_up(summary *self, bsv_error *error) {
    BSV_TRY(bsv_result_file_open(self->name, &self->file, error));
    BSV_TRY(bsv_take_census(self->file, &self->census, error));
    BSV_TRY(bsv_result_file_catalog(self->file, &self->catalog, error));
    return stat(self->name, &self->status) == 0
               ? BSV_SUCCESS
               : BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot examine %s", self->name);
}

static const char *operation_of(const summary *self) {
    return bsv_record_text(bsv_result_file_record(self->file), "operation");
}

static bool has_residual(const summary *self) {
    return self->census.tally.counts[BSV_OK] > 0 && bsv_result_file_find(self->file, "residual");
}

/* What describes how a job ran comes from the revision's last run, if it has one. */
static json_t *summary_json(const summary *self, const bsv_revision *revision) {
    const bsv_tally *tally = &self->census.tally;
    const bsv_layout layout =
        bsv_result_file_layout(self->file, bsv_result_file_is_for_matlab(self->file));
    json_t *all = revision && revision->has_run ? bsv_summary_json(&revision->run) : json_object(),
           *failures = json_array();
    for (int i = 0; i < tally->failure_count; i++)
        failures = bsv_json_append(
            failures, json_pack("{s:I, s:s}", "item", (json_int_t)tally->failures[i].item, "status",
                                bsv_status_name(tally->failures[i].status)));
    json_t *whole = json_pack(
        "{s:o, s:I, s:I, s:i, s:o, s:o, s:o, s:o, s:I, s:o}", "operation",
        bsv_json_text(operation_of(self)), "items", (json_int_t)bsv_tally_items(tally), "solved",
        (json_int_t)(revision ? revision->solved : 0), "pending", 0, "status_counts",
        bsv_json_counts(tally), "first_failures", failures, "max_residual",
        has_residual(self) ? bsv_json_real(tally->max_residual) : json_null(), "output",
        bsv_json_text(self->name), "output_bytes", (json_int_t)self->status.st_size, "datasets",
        bsv_json_datasets(&layout));
    if (self->catalog.rows > 0)
        whole = bsv_json_set(whole, "files", json_integer(self->catalog.rows));
    if (self->census.has_sums)
        whole = bsv_json_set(bsv_json_set(whole, "sums", json_integer(self->census.count)),
                             "failed_sums", json_integer(self->census.failed));
    if (json_object_update_missing(whole, all) != 0) {
        json_decref(whole);
        whole = NULL;
    }
    json_decref(all);
    return whole;
}

static void print_summary(const summary *self, const char *key, int64_t count) {
    const bsv_tally *tally = &self->census.tally;
    const int64_t items = bsv_tally_items(tally), files = self->catalog.rows;
    printf("job       %s of %" PRId64 " item%s", operation_of(self), items, bsv_plural(items));
    if (files > 0)
        printf(" in %" PRId64 " file%s", files, bsv_plural(files));
    const char *unit = strcmp(key, "redone") == 0 ? "item" : "file";
    printf("\n%-9s %" PRId64 " %s%s\n", key, count, unit, bsv_plural(count));
    bsv_report_counts(tally);
    putchar('\n');
    for (int i = 0; i < tally->failure_count; i++)
        printf("          item %" PRId64 " is %s\n", tally->failures[i].item,
               bsv_status_name(tally->failures[i].status));
    if (self->census.has_sums)
        printf("sums      %" PRId64 ", of which %" PRId64 " not ok\n", self->census.count,
               self->census.failed);
    if (has_residual(self))
        printf("residual  at most %.2g\n", tally->max_residual);
    printf("output    %s, %s\n", self->name, bsv_bytes_text(self->status.st_size).text);
}

bsv_code bsv_report_output(bsv_invocation *invocation, const char *output,
                           const bsv_revision *revision, const char *key, int64_t count,
                           bsv_error *error) {
    const bool prints = invocation->world->rank == 0;
    summary self = {.name = output};
    bsv_code code = prints ? sum_up(&self, error) : BSV_SUCCESS;
    if (prints && code == BSV_SUCCESS && invocation->settings.json)
        code = bsv_print_json(bsv_json_set(summary_json(&self, revision), key, json_integer(count)),
                              error);
    else if (prints && code == BSV_SUCCESS)
        print_summary(&self, key, count);
    if (self.census.failed > 0 || bsv_tally_failures(&self.census.tally) > 0)
        invocation->exit_code = BSV_EXIT_BAD_ITEMS;
    bsv_world_broadcast(invocation->world, &invocation->exit_code, sizeof invocation->exit_code);
    bsv_result_file_close(self.file);
    bsv_catalog_free(&self.catalog);
    return bsv_world_agree(invocation->world, code, error);
}

bsv_code bsv_report_revision(bsv_invocation *invocation, const bsv_revision *revision,
                             const char *key, bsv_error *error) {
    const bsv_run *run = &revision->run;
    const bool only_plans = revision->job->dry_run && revision->has_run;
    if (!only_plans && !revision->is_stopped)
        return bsv_report_output(invocation, revision->job->output, revision, key,
                                 revision->changed, error);
    invocation->exit_code = only_plans ? BSV_EXIT_OK : BSV_EXIT_STOPPED;
    if (invocation->world->rank != 0)
        return BSV_SUCCESS;
    if (invocation->settings.json)
        return bsv_print_json(only_plans ? bsv_plan_json(run) : bsv_summary_json(run), error);
    if (only_plans)
        bsv_report_plan(run);
    else
        printf("stopped   with %" PRId64
               " items pending; %s is as it was, and the same command %s\n",
               bsv_run_pending_items(run), revision->job->output,
               revision->job->failures ? "starts again" : "goes on");
    return BSV_SUCCESS;
}
