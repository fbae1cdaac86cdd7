#include "import/import.h"

#include "import/file.h"
#include "import/file_order.h"
#include "import/target.h"
#include "io/matlab.h"

static bsv_code check_distinct(const bsv_output *output, const char *name, bsv_error *error) {
    char file[PATH_MAX];
    bsv_import_file_of(name, file);
    return bsv_output_check_distinct(output, file, error);
}

static bsv_code check_request(const bsv_import_request *request, const bsv_output *output,
                              bsv_error *error) {
    const int csr_parts =
        (request->indptr != NULL) + (request->indices != NULL) + (request->values.count > 0);
    const int samplings = (request->points != NULL) + (request->grid.axes > 0);
    if ((request->a.count > 0) + (csr_parts > 0) + (request->wannier != NULL) != 1 ||
        csr_parts % 3 != 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "import needs one of: --a FILE...; --indptr FILE --indices FILE --values "
                        "FILE...; --wannier FILE");
    if (samplings > (request->wannier != NULL) || (request->wannier && request->b.count))
        return BSV_FAIL(error, BSV_INVALID,
                        "--wannier goes with at most one of --grid and --points, and without --b");
    if (request->grid.axes > 0 && request->grid.axes != 3)
        return BSV_FAIL(error, BSV_INVALID, "--grid is %s; expected three lengths, such as 40x40x1",
                        bsv_point_grid_text(&request->grid).text);
    if (request->wsvec && !request->wannier)
        return BSV_FAIL(error, BSV_INVALID, "--wsvec is only for --wannier");
    const bool has_triplets = request->text.kind == BSV_TABLE_TRIPLETS;
    if (has_triplets && request->a.count == 0)
        return BSV_FAIL(error, BSV_INVALID, "--table triplets is only for the files of --a");
    if (request->text.columns && !csr_parts && !has_triplets)
        return BSV_FAIL(error, BSV_INVALID, "--columns is only for --indptr and --table triplets");
    if (bsv_names_matlab_file(output->final))
        return BSV_FAIL(error, BSV_INVALID,
                        "import writes plain HDF5; name the output %s otherwise than .mat",
                        output->final);
    const char *singles[] = {request->indptr, request->indices, request->wannier, request->points};
    const bsv_file_list lists[] = {request->a, request->b, request->values};
    for (size_t i = 0; i < sizeof singles / sizeof *singles; i++)
        if (singles[i])
            BSV_TRY(check_distinct(output, singles[i], error));
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (int k = 0; k < lists[i].count; k++)
            BSV_TRY(check_distinct(output, lists[i].names[k], error));
    BSV_TRY(bsv_import_order_files(request, error));
    return bsv_output_check(output, 0, error);
}

bsv_code bsv_import(const bsv_import_request *request, bsv_imported *imported, bsv_error *error) {
    bsv_output output;
    *imported = (bsv_imported){0};
    bsv_code code = bsv_output_name(&output, request->output, request->force, error);
    if (code == BSV_SUCCESS)
        code = check_request(request, &output, error);
    if (code == BSV_SUCCESS)
        code = (request->wannier ? bsv_import_wannier : bsv_import_matrices)(request, imported,
                                                                             &output, error);
    if (code == BSV_SUCCESS)
        code = bsv_output_publish(&output, error);
    else
        bsv_output_discard(&output);
    imported->bytes = bsv_output_bytes(&output);
    bsv_output_close(&output);
    return code;
}
