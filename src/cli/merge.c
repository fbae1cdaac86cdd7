/* `batchsolve merge OUTPUT PART...`: runs the merge of src/run on rank 0, and prints its summary.
 */
#include "run/merge.h"
#include "cli/report_revision.h"

static bsv_code merge(const bsv_settings *settings, bsv_name_list *parts, bsv_error *error) {
    const bsv_job *job = &settings->job;
    for (int i = 1; i < settings->argument_count; i++)
        BSV_TRY(
            bsv_name_list_expand(parts, settings->all_arguments[i], settings->arguments[0], error));
    const bsv_merge_request request = {settings->arguments[0],
                                       job->command,
                                       parts,
                                       job->force,
                                       job->input.joins,
                                       settings->import.file_order == BSV_FILES_GIVEN,
                                       .trust_input = job->trust_input};
    return bsv_merge(&request, error);
}

static bsv_code run_merge(bsv_invocation *invocation, bsv_error *error) {
    const bsv_world *world = invocation->world;
    bsv_name_list parts = {0};
    const bsv_code code = bsv_world_agree(
        world, world->rank == 0 ? merge(&invocation->settings, &parts, error) : BSV_SUCCESS, error);
    const int64_t count = parts.count;
    bsv_name_list_free(&parts);
    BSV_TRY(code);
    return bsv_report_output(invocation, invocation->settings.arguments[0], NULL, "parts", count,
                             error);
}

const bsv_command bsv_merge_command = {
    .name = "merge",
    .summary = "make one output from those of several files, or of ranges of --items",
    .arguments = "OUTPUT PART...",
    .argument_count = 2,
    .takes_more = true,
    .examples = "  batchsolve merge all.h5 results/*.h5\n"
                "  batchsolve merge all.h5 @parts.txt --join\n",
    .scope = BSV_FOR_MERGE,
    .run = run_merge,
};
