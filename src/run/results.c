#include "run/results.h"

#include "io/convert.h"

bsv_layout bsv_results_layout(const bsv_problem *problem, const bsv_shape *batch, bool for_matlab) {
    bsv_layout layout = {.batch = *batch, .for_matlab = for_matlab};
    const bool turns = bsv_results_turning_bytes(problem, for_matlab) > 0;
    for (int i = 0; i < problem->result_count; i++) {
        const bsv_result *result = &problem->results[i];
        bsv_content content = result->type == BSV_INT32 ? BSV_INTEGERS : BSV_NUMBERS;
        if (result->type == BSV_INT64)
            content = BSV_COUNTS;
        layout.datasets[layout.dataset_count++] =
            (bsv_dataset){result->name, content, result->derivation == BSV_AS_EDGES, result->type,
                          .item = turns ? bsv_shape_reversed(&result->shape) : result->shape};
    }
    layout.datasets[layout.dataset_count++] =
        (bsv_dataset){.name = "status", .content = BSV_STATUSES};
    if (!problem->options.no_check)
        layout.datasets[layout.dataset_count++] =
            (bsv_dataset){.name = "residual", .type = BSV_FLOAT32};
    if (problem->stages.rows)
        layout.datasets[layout.dataset_count++] =
            (bsv_dataset){"rows", BSV_COUNTS, true, .item = {1, {problem->stages.row_count}}};
    return layout;
}

int64_t bsv_results_turning_bytes(const bsv_problem *problem, bool for_matlab) {
    int64_t bytes = 0;
    for (int i = 0; for_matlab && !problem->options.column_major && i < problem->result_count; i++)
        if (problem->results[i].shape.rank >= 2)
            bytes = bsv_max(bytes, bsv_result_bytes(problem, i));
    return bytes;
}

void bsv_results_turn(const bsv_problem *problem, const bsv_batch *batch, void *scratch) {
    for (int i = 0; i < problem->result_count; i++) {
        const bsv_result *result = &problem->results[i];
        if (result->shape.rank >= 2)
            bsv_reverse_axes(batch->results[i], batch->count, &result->shape,
                             bsv_type_size(result->type), scratch);
    }
}

int bsv_results_status_dataset(const bsv_problem *problem) {
    return problem->result_count;
}

bsv_code bsv_results_write_rows(const bsv_output *output, const bsv_problem *problem,
                                bsv_error *error) {
    const int dataset = bsv_results_status_dataset(problem) + (problem->options.no_check ? 1 : 2);
    return problem->stages.rows
               ? bsv_output_write(output, dataset, 0, 1, problem->stages.rows, error)
               : BSV_SUCCESS;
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
