#include "run/results.h"

#include <string.h>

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

bsv_code bsv_results_write(const bsv_output *output, const bsv_problem *problem, int64_t first,
                           const bsv_batch *batch, bsv_error *error) {
    for (int i = 0; i < problem->result_count; i++)
        BSV_TRY(bsv_output_write(output, i, first, batch->count, batch->results[i], error));
    if (!batch->residual)
        return BSV_SUCCESS;
    return bsv_output_write(output, bsv_results_status_dataset(problem) + 1, first, batch->count,
                            batch->residual, error);
}

bsv_code bsv_results_confirm(const bsv_output *output, const bsv_problem *problem, int64_t items,
                             bsv_error *error) {
    uint8_t status[1 << 16];
    for (int64_t first = 0; first < items; first += (int64_t)sizeof status) {
        const int64_t count = bsv_min(sizeof status, items - first);
        BSV_TRY(bsv_output_read(output, bsv_results_status_dataset(problem), first, count, status,
                                error));
        if (memchr(status, BSV_PENDING, (size_t)count))
            return BSV_FAIL(error, BSV_FAILED,
                            "%s lacks items that were written to it; the nodes do not share a "
                            "coherent file system there",
                            output->partial);
    }
    return BSV_SUCCESS;
}
