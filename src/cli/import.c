/* batchsolve import OUTPUT */
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/options.h"
#include "run/json.h"

static bsv_code import_and_report(const bsv_settings *settings, bsv_error *error) {
    bsv_import_request request = settings->import;
    request.output = settings->arguments[0];
    request.command = settings->job.command;
    request.precision = settings->job.input.precision;
    request.force = settings->job.force;
    bsv_layout layout;
    BSV_TRY(bsv_import(&request, &layout, error));
    if (settings->json)
        return bsv_print_json(json_pack("{s:o, s:o, s:I}", "output", bsv_json_text(request.output),
                                        "datasets", bsv_json_datasets(&layout), "output_bytes",
                                        (json_int_t)bsv_layout_bytes(&layout)),
                              error);
    for (const bsv_dataset *each = layout.datasets; each < layout.datasets + layout.dataset_count;
         each++)
        if (strncmp(each->name, "sources/", 8) != 0)
            printf("%s:/%s, %s %s\n", request.output, each->name, bsv_dataset_type_name(each),
                   bsv_shape_text(&each->item).text);
    return BSV_SUCCESS;
}

static bsv_code run_import(bsv_invocation *invocation, bsv_error *error) {
    const bsv_world *world = invocation->world;
    return bsv_world_agree(
        world, world->rank == 0 ? import_and_report(&invocation->settings, error) : BSV_SUCCESS,
        error);
}

const bsv_command bsv_import_command = {
    .name = "import",
    .summary = "turn text, Matrix Market, .npy or Wannier90 files into an input file",
    .arguments = "OUTPUT",
    .argument_count = 1,
    .examples =
        "  batchsolve import in.h5 --a runs/*/A.mtx --b runs/*/b.mtx\n"
        "  batchsolve import in.h5 --indptr IA.txt --indices JA.txt --values A.txt --b b.txt\n"
        "  batchsolve import in.h5 --a batch.npy\n"
        "  batchsolve import in.h5 --wannier silicon_hr.dat --grid 40x40x40\n",
    .scope = BSV_FOR_IMPORT,
    .run = run_import,
};
