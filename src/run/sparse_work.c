#include "run/sparse_work.h"

#include "run/built_matrix.h"
#include "sparse/pivots.h"

static bsv_code read_sample(void *input, int64_t item, double complex *values, bsv_error *error) {
    return bsv_read_built_matrix(input, 0, item, values, error);
}

bsv_code bsv_run_complete_analysis(bsv_run *run, bsv_error *error) {
    if (!run->problem.pattern)
        return BSV_SUCCESS;
    const int64_t items = bsv_as_solved(&run->problem).operands[0].is_shared
                              ? 1
                              : bsv_shape_count(bsv_input_batch_shape(run->input));
    const bsv_analysis_input input = {items, read_sample, run->input,
                                      bsv_budget_cap(run->job, &run->placement)};
    return bsv_method_complete_analysis(run->method, &run->analysis, &input, error);
}
