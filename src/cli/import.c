/* `batchsolve import OUTPUT`: runs the import of src/import on rank 0, and prints its summary. */
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/options.h"
#include "run/json.h"

static json_t *summary_json(const bsv_import_request *request, const bsv_imported *imported) {
    json_t *summary = json_pack("{s:o, s:o, s:I}", "output", bsv_json_text(request->output),
                                "datasets", bsv_json_datasets(&imported->layout), "output_bytes",
                                (json_int_t)imported->bytes);
    if (!request->wannier)
        return summary;
    return bsv_json_set(summary, "wsvec",
                        *imported->wsvec ? bsv_json_text(imported->wsvec) : json_null());
}

static void print_summary(const bsv_import_request *request, const bsv_imported *imported) {
    const bsv_layout *layout = &imported->layout;
    for (const bsv_dataset *each = layout->datasets;
         each < layout->datasets + layout->dataset_count; each++)
        if (strncmp(each->name, "sources/", 8) != 0)
            printf("%s:/%s, %s %s\n", request->output, each->name, bsv_dataset_type_name(each),
                   bsv_shape_text(&each->item).text);
    if (layout->is_padded)
        puts("sizes: the matrices differ in size, so they are padded, and a job uses /sizes");
    if (*imported->wsvec)
        printf("wsvec: the shifts of %s are applied\n", imported->wsvec);
    else if (request->wannier)
        printf("wsvec: none, as %s, so the bands are those of use_ws_distance = false\n",
               request->wsvec ? "--wsvec asks" : "no _wsvec.dat lies beside the model");
}

static bsv_code import_and_report(const bsv_settings *settings, bsv_error *error) {
    bsv_import_request request = settings->import;
    request.output = settings->arguments[0];
    request.command = settings->job.command;
    request.precision = settings->job.input.precision;
    request.force = settings->job.force;
    request.text.skips_rows = bsv_option_named_was_given("skip-rows", settings);
    bsv_imported imported;
    BSV_TRY(bsv_import(&request, &imported, error));
    if (imported.expanded_b && !settings->job.quiet)
        fputs("batchsolve: b is sparse, and is stored dense, as right-hand sides are\n", stderr);
    if (settings->json)
        return bsv_print_json(summary_json(&request, &imported), error);
    print_summary(&request, &imported);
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
    .summary = "turn text, Matrix Market, NumPy, MATLAB or Wannier90 files into an input",
    .arguments = "OUTPUT",
    .argument_count = 1,
    .examples =
        "  batchsolve import in.h5 --a runs/*/A.mtx --b runs/*/b.mtx\n"
        "  batchsolve import in.h5 --indptr IA.txt --indices JA.txt --values A.txt --b b.txt\n"
        "  batchsolve import in.h5 --a batch.npy\n"
        "  batchsolve import in.h5 --wannier silicon_hr.dat\n",
    .scope = BSV_FOR_IMPORT,
    .run = run_import,
};
