#include "run/sparse_work.h"

#include <stdlib.h>

#include "base/system.h"
#include "sparse/diagnose.h"
#include "sparse/pivots.h"

static bsv_code read_sample(void *input, int64_t item, double complex *values, bsv_error *error) {
    return bsv_input_read_matrix(input, item, values, error);
}

bsv_code bsv_run_complete_analysis(bsv_run *run, bsv_error *error) {
    if (!run->problem.pattern)
        return BSV_SUCCESS;
    const int64_t items =
        run->problem.operands[0].is_shared ? 1 : bsv_shape_count(bsv_input_batch_shape(run->input));
    return bsv_method_complete_analysis(run->method, &run->analysis, items, read_sample, run->input,
                                        bsv_budget_cap(run->job, &run->placement), error);
}

bsv_code bsv_run_diagnose(bsv_run *run, bsv_error *error) {
    if (!run->problem.pattern || run->tally.failure_count == 0)
        return BSV_SUCCESS;
    double complex *values = NULL;
    bsv_code code = bsv_allocate(run->problem.pattern->count * (int64_t)sizeof *values,
                                 (void **)&values, error);
    for (int i = 0; code == BSV_SUCCESS && i < run->tally.failure_count; i++) {
        const bsv_failure *failure = &run->tally.failures[i];
        if (failure->status != BSV_SINGULAR && failure->status != BSV_NONFINITE)
            continue;
        code = bsv_input_read_matrix(run->input, failure->item, values, error);
        if (code == BSV_SUCCESS)
            code = bsv_diagnose(&run->analysis, values, failure->status, &run->causes[i], error);
        if (failure->status == BSV_NONFINITE && !*run->causes[i].text)
            run->causes[i] = (bsv_text){"NaN or Inf in b, or an x that overflows"};
    }
    free(values);
    return code;
}
