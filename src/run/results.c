#include "run/results.h"

#include "io/convert.h"

bsv_layout bsv_results_layout(const bsv_problem *problem, const bsv_shape *batch, bool for_matlab) {
    bsv_layout layout = {.batch = *batch, .for_matlab = for_matlab};
    const bool turns = bsv_results_turning_bytes(problem, for_matlab) > 0;
    for (int i = 0; i < problem->result_count; i++) {
        const bsv_result *result = &problem->results[i];
        const bsv_shape turned = {2, {result->shape.dims[1], result->shape.dims[0]}};
        layout.datasets[layout.dataset_count++] =
            (bsv_dataset){.name = result->name,
                          .content = result->type == BSV_INT32 ? BSV_INTEGERS : BSV_NUMBERS,
                          .type = result->type,
                          .item = turns && result->shape.rank == 2 ? turned : result->shape};
    }
    layout.datasets[layout.dataset_count++] =
        (bsv_dataset){.name = "status", .content = BSV_STATUSES};
    if (!problem->options.no_check)
        layout.datasets[layout.dataset_count++] =
            (bsv_dataset){.name = "residual", .type = BSV_FLOAT32};
    return layout;
}

int64_t bsv_results_turning_bytes(const bsv_problem *problem, bool for_matlab) {
    int64_t bytes = 0;
    for (int i = 0; for_matlab && !problem->options.column_major && i < problem->result_count; i++)
        if (problem->results[i].shape.rank == 2)
            bytes = bsv_max(bytes, bsv_result_bytes(problem, i));
    return bytes;
}

void bsv_results_turn(const bsv_problem *problem, const bsv_batch *batch, void *scratch) {
    for (int i = 0; i < problem->result_count; i++) {
        const bsv_result *result = &problem->results[i];
        if (result->shape.rank == 2)
            bsv_transpose_items(batch->results[i], batch->count, result->shape.dims[0],
                                result->shape.dims[1], bsv_type_size(result->type), scratch);
    }
}

int bsv_results_status_dataset(const bsv_problem *problem) {
    return problem->result_count;
}

bsv_code bsv_results_scan(const bsv_output *output, const bsv_problem *problem, int64_t items,
                          bool with_residuals, bsv_stretch_visitor visit, void *context,
                          bsv_error *error) {
    enum { STRETCH = 1 << 15 };
    uint8_t status[STRETCH];
    float residual[STRETCH];
    int32_t rank[STRETCH];
    const int dataset = bsv_results_status_dataset(problem);
    bsv_batch batch = {.status = status,
                       .residual = with_residuals && !problem->options.no_check ? residual : NULL};
    if (with_residuals && bsv_has_rank(problem))
        batch.results[problem->rank_result] = rank;
    for (int64_t first = 0; first < items; first += STRETCH) {
        batch.count = bsv_min(STRETCH, items - first);
        BSV_TRY(bsv_output_read(output, dataset, first, batch.count, status, error));
        if (batch.residual)
            BSV_TRY(bsv_output_read(output, dataset + 1, first, batch.count, residual, error));
        if (with_residuals && bsv_has_rank(problem))
            BSV_TRY(bsv_output_read(output, problem->rank_result, first, batch.count, rank, error));
        BSV_TRY(visit(context, first, &batch, error));
    }
    return BSV_SUCCESS;
}
