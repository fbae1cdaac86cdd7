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
