#include "cpu/conclude.h"

#include <math.h>
#include <string.h>

void bsv_conclude(const bsv_problem *problem, const bsv_batch *item, bsv_status status,
                  double residual) {
    if (item->residual)
        *item->residual = bsv_keeps_results(problem, status) ? (float)residual : NAN;
    if (status == BSV_OK && !((float)residual <= problem->options.tolerance))
        status = BSV_INACCURATE;
    *item->status = (uint8_t)status;
    if (bsv_keeps_results(problem, status))
        return;
    const void *kept = status == BSV_ILL_CONDITIONED ? bsv_batch_rcond(problem, item) : NULL;
    for (int i = 0; i < problem->result_count; i++) {
        const bsv_result *result = &problem->results[i];
        if (result->type == BSV_INT32)
            memset(item->results[i], 0xFF, (size_t)bsv_result_bytes(problem, i));
        else if (item->results[i] != kept)
            bsv_fill(result->type, item->results[i], bsv_shape_count(&result->shape), NAN, NAN);
    }
}

void bsv_store_rcond(const bsv_problem *problem, const bsv_batch *item, double rcond) {
    if (problem->rcond_result)
        bsv_store_real(problem->type, item->results[problem->rcond_result], 0, rcond);
}
