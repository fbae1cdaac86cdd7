#include "import/file_order.h"
#include "import/target.h"

int bsv_import_add(bsv_layout *layout, const char *name, bsv_content content, bsv_type type,
                   bsv_shape batch, bsv_shape item) {
    layout->datasets[layout->dataset_count] = (bsv_dataset){name,
                                                            content,
                                                            .is_shared = true,
                                                            .type = type,
                                                            .item = bsv_shape_join(&batch, &item),
                                                            .own_batch_rank = batch.rank};
    return layout->dataset_count++;
}

bsv_type bsv_import_type(const bsv_import_request *request, bool is_complex, bool is_double) {
    return bsv_type_of(is_complex, request->precision == BSV_PRECISION_OF_INPUT
                                       ? is_double
                                       : request->precision == BSV_PRECISION_DOUBLE);
}

bsv_code bsv_import_create(const bsv_import_request *request, const bsv_layout *layout,
                           bsv_output *output, bsv_error *error) {
    const bsv_attribute attributes[] = {{"version", .text = bsv_version()},
                                        {"command", .text = request->command}};
    bsv_layout described = *layout;
    described.attributes = attributes;
    described.attribute_count = 2;
    BSV_TRY(bsv_output_check(output, bsv_layout_bytes(layout), error));
    return bsv_output_create(output, &described, error);
}

static bsv_code check_request(const bsv_import_request *request, const bsv_output *output,
                              bsv_error *error) {
    const int csr_parts =
        (request->indptr != NULL) + (request->indices != NULL) + (request->values.count > 0);
    const int samplings = (request->points != NULL) + (request->grid.rank > 0);
    if ((request->a.count > 0) + (csr_parts > 0) + (request->wannier != NULL) != 1 ||
        csr_parts % 3 != 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "import needs one of: --a FILE...; --indptr FILE --indices FILE --values "
                        "FILE...; --wannier FILE");
    if (samplings != (request->wannier != NULL) || (request->wannier && request->b.count))
        return BSV_FAIL(error, BSV_INVALID,
                        "--wannier goes with one of --grid and --points, and without --b");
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
            BSV_TRY(bsv_output_check_distinct(output, singles[i], error));
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (int k = 0; k < lists[i].count; k++)
            BSV_TRY(bsv_output_check_distinct(output, lists[i].names[k], error));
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
