/* `batchsolve verify INPUT OUTPUT`: checks an output's results again, with the options that the
 * output records. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/options.h"
#include "cli/recall.h"
#include "run/held_files.h"
#include "run/history.h"
#include "run/json.h"
#include "run/verification.h"

/* What recomputing has not checked. */
typedef struct {
    char text[640];
} omissions;

static omissions unchecked_text(const bsv_verification *found) {
    omissions said = {"the residuals and conditions, as the whole results are not stored; the "
                      "digits of numbers far below the largest of their result"};
    const int64_t without_value =
        found->items - bsv_tally_items(&found->checked) - found->unaffordable - found->mixed;
    if (found->skips_vectors)
        bsv_append(said.text, sizeof said.text,
                   "; the vectors, which the output's device or method may choose otherwise");
    if (found->unaffordable > 0)
        bsv_append(said.text, sizeof said.text,
                   "; %" PRId64 " sum%s too long to compute again, of which only the count and any "
                   "histogram's total were checked (more ranks afford more)",
                   found->unaffordable, bsv_plural(found->unaffordable));
    if (found->mixed > 0)
        bsv_append(said.text, sizeof said.text,
                   "; %" PRId64 " sum%s whose terms were solved with different options",
                   found->mixed, bsv_plural(found->mixed));
    if (without_value > 0)
        bsv_append(said.text, sizeof said.text,
                   "; %" PRId64 " that failed, were skipped or are pending", without_value);
    return said;
}

static void report_recomputation(const bsv_verification *found) {
    const bsv_tally *tally = &found->checked;
    const int64_t right = tally->counts[BSV_OK], checked = bsv_tally_items(tally);
    const char *unit = found->has_sums ? "sum" : "item";
    printf("checked   %" PRId64 " of %" PRId64 " %ss, by computing them again\n", checked,
           found->items, unit);
    if (right > 0)
        printf("right     %" PRId64
               ", with relative differences of at most %.2g; the limit is %.2g\n",
               right, tally->max_residual, found->tolerance);
    printf("wrong     %" PRId64 "\n", checked - right);
    for (int i = 0; i < tally->failure_count; i++)
        printf("          %s %" PRId64 " differs by %.3g of its size\n", unit,
               tally->failures[i].item, tally->failures[i].residual);
    printf("unchecked %s\n", unchecked_text(found).text);
}

static bsv_code report(const bsv_settings *settings, const bsv_verification *found,
                       bsv_error *error) {
    const bsv_tally *tally = &found->checked;
    const int64_t right = tally->counts[BSV_OK], wrong = bsv_tally_items(tally) - right;
    if (settings->json) {
        json_t *listed = json_array();
        for (int i = 0; i < tally->failure_count; i++)
            listed = bsv_json_append(
                listed, json_pack("{s:I, s:s, s:o}", "item", (json_int_t)tally->failures[i].item,
                                  "status", bsv_status_name(tally->failures[i].status), "residual",
                                  bsv_json_real(tally->failures[i].residual)));
        json_t *all = json_pack("{s:I, s:I, s:I, s:o, s:o, s:f}", "items", (json_int_t)found->items,
                                "checked", (json_int_t)right + wrong, "wrong", (json_int_t)wrong,
                                "first_wrong", listed, "max_residual",
                                right ? bsv_json_real(tally->max_residual) : json_null(),
                                "tolerance", found->tolerance);
        if (found->is_recomputed)
            all = bsv_json_set(all, "not_checked", json_string(unchecked_text(found).text));
        return bsv_print_json(all, error);
    }
    if (found->is_recomputed) {
        report_recomputation(found);
        return BSV_SUCCESS;
    }
    printf("checked   %" PRId64 " of %" PRId64 " items, which are those marked ok\n", right + wrong,
           found->items);
    if (right > 0)
        printf("right     %" PRId64 ", with residuals of at most %.2g; the tolerance is %.2g\n",
               right, tally->max_residual, found->tolerance);
    if (right + wrong == 0 && found->items > 0)
        puts("          so nothing is verified");
    printf("wrong     %" PRId64 "\n", wrong);
    for (int i = 0; i < tally->failure_count; i++)
        if (tally->failures[i].status == BSV_ILL_CONDITIONED)
            printf("          item %" PRId64
                   " is nearly singular, or far nearer than its rcond says\n",
                   tally->failures[i].item);
        else
            printf("          item %" PRId64 " has a residual of %.3g\n", tally->failures[i].item,
                   tally->failures[i].residual);
    return BSV_SUCCESS;
}

/* An output, and the runs that have made it. */
typedef struct {
    const bsv_invocation *invocation;
    bsv_result_file *results;
    bsv_name_list files;
    json_t *options, *runs;
    bsv_redone redone;
    bool *is_shown, *is_checked; /* for each run */
    bsv_verification found;
} checker;

static bsv_code open_output(checker *self, bsv_error *error) {
    BSV_TRY(bsv_result_file_open(self->invocation->settings.job.output, &self->results, error));
    self->options = bsv_json_recorded(bsv_result_file_record(self->results), "options");
    self->runs = bsv_json_recorded(bsv_result_file_record(self->results), "runs");
    self->is_shown = calloc(json_array_size(self->runs) + 1, sizeof(bool));
    self->is_checked = calloc(json_array_size(self->runs) + 1, sizeof(bool));
    if (!self->is_shown || !self->is_checked)
        return BSV_OUT_OF_MEMORY(error);
    return bsv_result_file_redone(self->results, &self->redone, error);
}

static json_t *options_of_run(const checker *self, size_t run) {
    json_t *own = run > 0 ? json_object_get(json_array_get(self->runs, run), "options") : NULL;
    return own ? own : self->options;
}

/* Checks the items of all runs that had the options of that one. A redone item was rounded to the
 * output's types, so the output's tolerance applies if that is larger. */
static bsv_code check_run(checker *self, size_t run, bsv_error *error) {
    const bsv_world *world = self->invocation->world;
    bsv_settings settings = self->invocation->settings;
    bsv_job *job = &settings.job;
    const bool has_tolerance = job->solver.options.tolerance > 0;
    bsv_code code = BSV_SUCCESS;
    if (bsv_recall_job(bsv_result_file_record(self->results), options_of_run(self, run), &settings,
                       error))
        code = bsv_error_prefix(error, "%s", job->output);
    BSV_TRY(bsv_world_agree(world, code, error));
    if (run > 0 && !has_tolerance)
        job->solver.options.tolerance = fmax(job->solver.options.tolerance, self->found.tolerance);
    job->files = self->files.count > 0 ? &self->files : NULL;
    for (size_t i = 0; i == 0 || i < json_array_size(self->runs); i++) {
        self->is_shown[i] = !bsv_mixes_options(self->runs, (int64_t)i) &&
                            json_equal(options_of_run(self, i), options_of_run(self, run));
        self->is_checked[i] |= self->is_shown[i];
    }
    bsv_result_file_show_only(self->results, &self->redone, self->is_shown);
    bsv_verification found = {0};
    BSV_TRY(bsv_verify(world, job, self->results, &found, error));
    bsv_tally_merge(&found.checked, &self->found.checked);
    found.unaffordable += self->found.unaffordable;
    found.tolerance = fmax(found.tolerance, self->found.tolerance);
    self->found = found;
    return BSV_SUCCESS;
}

static bsv_code check_all(checker *self, bsv_error *error) {
    const bsv_world *world = self->invocation->world;
    const bsv_job *job = &self->invocation->settings.job;
    int64_t others = 0;
    BSV_TRY(bsv_world_agree(world, open_output(self, error), error));
    BSV_TRY(bsv_list_input_files(world, job, job->output, &self->files, &others, error));
    BSV_TRY(check_run(self, 0, error));
    for (int64_t i = 0; i < self->redone.count; i++)
        if (!self->is_checked[self->redone.runs[i]] &&
            !bsv_mixes_options(self->runs, self->redone.runs[i]))
            BSV_TRY(check_run(self, (size_t)self->redone.runs[i], error));
    for (int64_t i = 0; i < self->redone.count; i++)
        self->found.mixed += !self->is_checked[self->redone.runs[i]];
    if (world->rank == 0 && others > 0)
        fprintf(stderr,
                "batchsolve: warning: %s names %" PRId64
                " more file%s than %s holds; --append adds them\n",
                job->input.file, others, bsv_plural(others), job->output);
    return world->rank == 0 ? report(&self->invocation->settings, &self->found, error)
                            : BSV_SUCCESS;
}

static bsv_code run_verify(bsv_invocation *invocation, bsv_error *error) {
    bsv_settings *settings = &invocation->settings;
    settings->job.input.file = settings->arguments[0];
    settings->job.output = settings->arguments[1];
    settings->job.solver.device = BSV_DEVICE_CPU;
    checker self = {.invocation = invocation};
    const bsv_code code = check_all(&self, error);
    const bsv_verification *found = &self.found;
    const bool checked_nothing =
        found->items > 0 &&
        bsv_tally_items(&found->checked) + found->unaffordable + found->mixed == 0;
    if (checked_nothing || found->checked.failure_count > 0)
        invocation->exit_code = BSV_EXIT_BAD_ITEMS;
    json_decref(self.options);
    json_decref(self.runs);
    free(self.is_shown);
    free(self.is_checked);
    bsv_redone_free(&self.redone);
    bsv_name_list_free(&self.files);
    bsv_result_file_close(self.results);
    return code;
}

const bsv_command bsv_verify_command = {
    .name = "verify",
    .summary = "check an output's results again on the CPU; 3 if one is wrong or none ok",
    .arguments = "INPUT OUTPUT",
    .argument_count = 2,
    .examples = "  batchsolve verify in.h5 out.h5\n"
                "  mpirun -n 4 batchsolve verify in.h5 out.h5.partial --tolerance 1e-13\n",
    .scope = BSV_FOR_VERIFY,
    .run = run_verify,
};
