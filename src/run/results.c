#include "run/results.h"

bsv_layout bsv_results_layout(const bsv_problem *problem, const bsv_shape *batch) {
    bsv_layout layout = {.batch = *batch};
    for (int i = 0; i < problem->result_count; i++) {
        const bsv_result *result = &problem->results[i];
        layout.datasets[layout.dataset_count++] =
            (bsv_dataset){.name = result->name,
                          .content = result->is_integer ? BSV_INTEGERS : BSV_NUMBERS,
                          .type = result->type,
                          .item = result->shape};
    }
    layout.datasets[layout.dataset_count++] =
        (bsv_dataset){.name = "status", .content = BSV_STATUSES};
    if (!problem->options.no_check)
        layout.datasets[layout.dataset_count++] =
            (bsv_dataset){.name = "residual", .type = BSV_FLOAT32};
    return layout;
}

int bsv_results_status_dataset(const bsv_problem *problem) {
    return problem->result_count;
}

bsv_code bsv_results_scan(const bsv_output *output, const bsv_problem *problem, int64_t items,
                          bool with_residuals, bsv_stretch_visitor visit, void *context,
                          bsv_error *error) {
    enum { STRETCH = 1 << 16 };
    uint8_t status[STRETCH];
    float residual[STRETCH];
    const int dataset = bsv_results_status_dataset(problem);
    bsv_batch batch = {.status = status,
                       .residual = with_residuals && !problem->options.no_check ? residual : NULL};
    for (int64_t first = 0; first < items; first += STRETCH) {
        batch.count = bsv_min(STRETCH, items - first);
        BSV_TRY(bsv_output_read(output, dataset, first, batch.count, status, error));
        if (batch.residual)
            BSV_TRY(bsv_output_read(output, dataset + 1, first, batch.count, residual, error));
        BSV_TRY(visit(context, first, &batch, error));
    }
    return BSV_SUCCESS;
}
