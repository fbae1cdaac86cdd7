/* `batchsolve OPERATION INPUT OUTPUT`: prepares a run, executes it, and reports on it. */
#include <stdio.h>

#include "cli/command.h"
#include "cli/options.h"
#include "cli/report.h"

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
    if (!job->dry_run && (bsv_run_pending_items(run) > 0 || bsv_tally_failures(&run->tally) > 0 ||
                          run->failed_sums > 0))
        invocation->exit_code =
            bsv_run_pending_items(run) > 0 ? BSV_EXIT_STOPPED : BSV_EXIT_BAD_ITEMS;
    if (prints && settings->json)
        return bsv_print_json(only_plans ? bsv_plan_json(run) : bsv_summary_json(run), error);
    if (prints)
        (only_plans ? bsv_report_plan : bsv_report_summary)(run);
    return BSV_SUCCESS;
}

static bsv_code run_operation(bsv_invocation *invocation, bsv_error *error) {
    bsv_settings *settings = &invocation->settings;
    settings->job.input.file = settings->arguments[0];
    settings->job.output = settings->arguments[1];
    settings->job.input.triangle_is_whole = bsv_option_named_was_given("uplo", settings);
    bsv_run run;
    const bsv_code code = prepare_and_run(invocation, &run, error);
    bsv_run_close(&run);
    return code;
}

static void list_methods(const bsv_operation *operation) {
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
