/* `batchsolve verify INPUT OUTPUT`: checks an output's results again, with the options that the
 * output records. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/options.h"
#include "ops/operations.h"
#include "run/json.h"
#include "run/provenance.h"
#include "run/verification.h"

/* Sets an option that the output records, unless the command line gives that option. */
static bsv_code recall(const char *key, const json_t *value, bsv_settings *settings,
                       bsv_error *error) {
    bsv_spelling spelling = {.typed = key, .length = strlen(key)};
    const bsv_option *option =
        bsv_option_find(&spelling, BSV_FOR_OPERATIONS, settings->job.operation);
    if (json_is_null(value) || json_is_false(value) ||
        (option && bsv_option_was_given(option, settings)))
        return BSV_SUCCESS;
    if (!option)
        return BSV_FAIL(error, BSV_INVALID,
                        "it was made with the option '%s', which this version lacks", key);
    bsv_text text = {""};
    if (json_is_array(value))
        bsv_append(text.text, sizeof text.text, "%lld:%lld",
                   json_integer_value(json_array_get(value, 0)),
                   json_integer_value(json_array_get(value, 1)));
    else
        bsv_append(text.text, sizeof text.text, "%.17g", json_number_value(value));
    if (option->kind->keeps_text && !json_is_string(value))
        return BSV_FAIL(error, BSV_INVALID, "its option '%s' is damaged", key);
    if (json_is_true(value))
        return bsv_option_set(option, NULL, settings, error);
    const char *given = json_is_string(value) ? json_string_value(value) : text.text;
    return bsv_option_set(option, given, settings, error);
}

/* Restores the operation and the options that an output records. The settings then point into
 * `*options`, which the caller releases. */
static bsv_code recall_job(const bsv_record *record, json_t **options, bsv_settings *settings,
                           bsv_error *error) {
    const char *name = bsv_record_text(record, "operation");
    settings->job.operation = bsv_operation_named(name);
    *options = json_loads(bsv_record_text(record, "options"), 0, NULL);
    if (!settings->job.operation || !json_is_object(*options))
        return BSV_FAIL(error, BSV_INVALID,
                        "its operation '%s' or its options are unknown to this version", name);
    for (void *at = json_object_iter(*options); at; at = json_object_iter_next(*options, at))
        BSV_TRY(recall(json_object_iter_key(at), json_object_iter_value(at), settings, error));
    const bsv_earlier_reading earlier = bsv_provenance_reading(record);
    bsv_read_as_earlier(&earlier, &settings->job.input);
    return BSV_SUCCESS;
}

/* What recomputing has not checked. */
typedef struct {
    char text[512];
} omissions;

static omissions unchecked_text(const bsv_verification *found) {
    omissions said = {"the residuals and conditions, as the whole results are not stored; the "
                      "digits of numbers far below the largest of their result"};
    const int64_t without_value =
        found->items - bsv_tally_items(&found->checked) - found->unaffordable;
    if (found->skips_vectors)
        bsv_append(said.text, sizeof said.text,
                   "; the vectors, which the output's device or method may choose otherwise");
    if (found->unaffordable > 0)
        bsv_append(said.text, sizeof said.text,
                   "; %" PRId64 " sum%s too long to compute again, of which only the count and any "
                   "histogram's total were checked (more ranks afford more)",
                   found->unaffordable, bsv_plural(found->unaffordable));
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

static bsv_code run_verify(bsv_invocation *invocation, bsv_error *error) {
    bsv_settings *settings = &invocation->settings;
    bsv_job *job = &settings->job;
    job->input.file = settings->arguments[0];
    job->output = settings->arguments[1];
    job->solver.device = BSV_DEVICE_CPU;
    bsv_result_file *results = NULL;
    json_t *options = NULL;
    bsv_code code = bsv_result_file_open(job->output, &results, error);
    if (code == BSV_SUCCESS &&
        recall_job(bsv_result_file_record(results), &options, settings, error))
        code = bsv_error_prefix(error, "%s", job->output);
    bsv_verification found = {0};
    code = bsv_world_agree(invocation->world, code, error);
    if (code == BSV_SUCCESS)
        code = bsv_verify(invocation->world, job, results, &found, error);
    if (code == BSV_SUCCESS && invocation->world->rank == 0)
        code = report(settings, &found, error);
    const bool checked_nothing =
        found.items > 0 && bsv_tally_items(&found.checked) + found.unaffordable == 0;
    if (checked_nothing || found.checked.failure_count > 0)
        invocation->exit_code = BSV_EXIT_BAD_ITEMS;
    json_decref(options);
    bsv_result_file_close(results);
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
