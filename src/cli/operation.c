/* `batchsolve OPERATION INPUT OUTPUT`: prepares a run, executes it, and reports on it. */
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/options.h"
#include "cli/report.h"
#include "cli/report_revision.h"
#include "run/append.h"
#include "run/held_files.h"

static bsv_code prepare_and_run(bsv_invocation *invocation, bsv_run *run, bsv_error *error) {
    const bsv_settings *settings = &invocation->settings;
    const bsv_job *job = &settings->job;
    const bool prints = invocation->world->rank == 0;
    BSV_TRY(bsv_run_prepare(run, invocation->world, job, invocation->start, error));
    if (prints)
        bsv_report_warnings(run);
    const bool is_finished = run->found == BSV_FOUND_FINISHED,
               only_plans = job->dry_run && !is_finished;
    if (!job->dry_run && !is_finished) {
        if (prints && !job->quiet)
            bsv_report_start(run);
        BSV_TRY(bsv_run_execute(run, error));
        if (prints && *run->labelling.omitted.text)
            fprintf(
                stderr,
                "batchsolve: warning: the output lacks the coordinates %s, which HDF5 could not "
                "copy; they may need a filter's plugin, or have an attribute above 64 KiB\n",
                run->labelling.omitted.text);
    }
    if (!job->dry_run && bsv_run_pending_items(run) > 0)
        invocation->exit_code = BSV_EXIT_STOPPED;
    else if (!job->dry_run && (bsv_tally_failures(&run->tally) > 0 || run->failed_sums > 0))
        invocation->exit_code = BSV_EXIT_BAD_ITEMS;
    if (prints && settings->json)
        return bsv_print_json(only_plans ? bsv_plan_json(run) : bsv_summary_json(run), error);
    if (prints)
        (only_plans ? bsv_report_plan : bsv_report_summary)(run);
    return BSV_SUCCESS;
}

/* A job is resumed with its files in the order that it had. */
static bsv_code list_files(const bsv_world *world, bsv_job *job, bsv_name_list *files,
                           bsv_error *error) {
    bsv_output output;
    int64_t others = 0;
    BSV_TRY(bsv_output_name(&output, job->output, false, error));
    const char *earlier = access(output.partial, F_OK) == 0 ? output.partial : output.final;
    BSV_TRY(bsv_list_input_files(world, job, job->resume ? earlier : NULL, files, &others, error));
    job->files = files->count > 0 ? files : NULL;
    if (others == 0)
        return BSV_SUCCESS;
    return BSV_FAIL(
        error, BSV_INVALID,
        "cannot resume %s: %s names %lld more file%s now; --append finishes the job and adds them",
        earlier, job->input.file, (long long)others, bsv_plural(others));
}

static bsv_code run_append(bsv_invocation *invocation, bsv_error *error) {
    bsv_revision revision = {invocation->world, &invocation->settings.job, invocation->start,
                             .announce = bsv_announce_run};
    bsv_code code = bsv_append_files(&revision, error);
    if (code == BSV_SUCCESS)
        code = bsv_report_revision(invocation, &revision, "appended", error);
    bsv_revision_close(&revision);
    return code;
}

static bsv_code run_operation(bsv_invocation *invocation, bsv_error *error) {
    bsv_settings *settings = &invocation->settings;
    settings->job.input.file = settings->arguments[0];
    settings->job.output = settings->arguments[1];
    settings->job.input.triangle_is_whole = bsv_option_named_was_given("uplo", settings);
    if (settings->job.append)
        return run_append(invocation, error);
    bsv_name_list files = {0};
    bsv_code code = list_files(invocation->world, &settings->job, &files, error);
    if (code == BSV_SUCCESS) {
        bsv_run run;
        code = prepare_and_run(invocation, &run, error);
        bsv_run_close(&run);
    }
    settings->job.files = NULL;
    bsv_name_list_free(&files);
    return code;
}

static void list_methods(const bsv_operation *operation) {
    puts("\nINPUT is a file of HDF5, NumPy or MATLAB, or many: a pattern in quotes, or @LIST.");
    puts("\nMethods (auto takes the fastest):");
    for (const bsv_method *method = operation->methods; method->name; method++)
        printf("  %-10s %s: %s\n", method->name, bsv_device_name(method->device), method->summary);
}

bsv_command bsv_operation_command(const bsv_operation *operation) {
    return (bsv_command){.name = operation->name,
                         .summary = operation->summary,
                         .arguments = "INPUT OUTPUT",
                         .argument_count = 2,
                         .examples = operation->examples,
                         .scope = BSV_FOR_OPERATIONS,
                         .operation = operation,
                         .defaults = {.job.operation = operation},
                         .run = run_operation,
                         .explain = list_methods};
}
