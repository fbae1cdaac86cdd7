/* `batchsolve redo INPUT OUTPUT`: solves an output's failed items again, with the options that it
 * records and any that are given in their place. */
#include <stdio.h>
#include <string.h>

#include "cli/options.h"
#include "cli/recall.h"
#include "cli/report_revision.h"
#include "run/json.h"
#include "run/other_files.h"
#include "run/redo.h"

/* An option that was left to its default is left to it again, because the default may differ for
 * another precision or a mended input. */
static bsv_code recall(const bsv_record *record, json_t *options, bsv_settings *settings,
                       bsv_error *error) {
    json_t *defaults = bsv_json_recorded(record, "defaults");
    for (size_t i = 0; i < json_array_size(defaults); i++)
        json_object_del(options, json_string_value(json_array_get(defaults, i)));
    json_decref(defaults);
    settings->job.redoes_skipped = bsv_option_named_was_given("mask", settings);
    if (bsv_recall_job(record, options, settings, error))
        return bsv_error_prefix(error, "%s", settings->job.output);
    return bsv_check_options_of(settings->job.operation, settings, error);
}

static bsv_code check_other_files(const bsv_record *record, const bsv_settings *settings,
                                  bsv_error *error) {
    json_t *files = bsv_json_recorded(record, "other_files");
    bsv_code code = BSV_SUCCESS;
    for (void *at = json_object_iter(files); at && code == BSV_SUCCESS;
         at = json_object_iter_next(files, at))
        if (!bsv_option_named_was_given(json_object_iter_key(at), settings) &&
            bsv_check_other_file(json_object_iter_key(at), json_object_iter_value(at), error))
            code = bsv_error_prefix(error, "%s", settings->job.output);
    json_decref(files);
    return code;
}

static bsv_code open_output(bsv_settings *settings, bsv_result_file **output, json_t **options,
                            bsv_error *error) {
    const bsv_job *job = &settings->job;
    if (job->resume || job->append || job->force || job->trust_input)
        return BSV_FAIL(error, BSV_INVALID,
                        "redo takes none of --resume, --append, --force and --trust-input");
    BSV_TRY(bsv_result_file_open(job->output, output, error));
    BSV_TRY(check_other_files(bsv_result_file_record(*output), settings, error));
    *options = bsv_json_recorded(bsv_result_file_record(*output), "options");
    return recall(bsv_result_file_record(*output), *options, settings, error);
}

static void note_changed_input(const bsv_revision *revision) {
    const bsv_job *job = revision->job;
    const bsv_record *record = bsv_result_file_record(job->failures);
    if (revision->world->rank == 0 && !job->quiet && revision->changed > 0 &&
        strcmp(bsv_record_text(record, "input_stamp"), revision->run.identity.stamp) != 0)
        fprintf(stderr,
                "batchsolve: the items that were ok are kept; if %s has changed for them too, "
                "`batchsolve verify` shows it\n",
                job->input.file);
}

static bsv_code run_redo(bsv_invocation *invocation, bsv_error *error) {
    bsv_settings *settings = &invocation->settings;
    settings->job.input.file = settings->arguments[0];
    settings->job.output = settings->arguments[1];
    bsv_result_file *output = NULL;
    json_t *options = NULL;
    bsv_revision revision = {invocation->world, &settings->job, invocation->start,
                             .announce = bsv_announce_run};
    bsv_code code =
        bsv_world_agree(invocation->world, open_output(settings, &output, &options, error), error);
    settings->job.failures = output;
    if (code == BSV_SUCCESS)
        code = bsv_redo(&revision, error);
    if (code == BSV_SUCCESS) {
        note_changed_input(&revision);
        code = bsv_report_revision(invocation, &revision, "redone", error);
    }
    bsv_revision_close(&revision);
    bsv_result_file_close(output);
    json_decref(options);
    return code;
}

const bsv_command bsv_redo_command = {
    .name = "redo",
    .summary = "solve an output's failed items again, with other options or a mended input",
    .arguments = "INPUT OUTPUT",
    .argument_count = 2,
    .examples = "  batchsolve redo in.h5 out.h5 --precision double\n"
                "  mpirun -n 4 batchsolve redo 'steps/*.h5' out.h5 --shift 1e-6\n",
    .scope = BSV_FOR_OPERATIONS | BSV_ANY_OPERATION,
    .run = run_redo,
};
