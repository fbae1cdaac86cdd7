#include "cuda/stages/builder.h"

#include "cuda/arrays.h"
#include "cuda/stages/steps.h"

static bsv_code upload_lines(const bsv_gpu_context *context, const bsv_sweep_lines *host,
                             bsv_sweep_lines *device, bsv_error *error) {
    const int64_t entries = host->start[host->count], real = sizeof(double);
    BSV_TRY(bsv_gpu_upload(context, host->start, (host->count + 1) * (int64_t)sizeof(int64_t),
                           &device->start, error));
    BSV_TRY(bsv_gpu_upload(context, host->place, entries * (int64_t)sizeof(int32_t), &device->place,
                           error));
    BSV_TRY(bsv_gpu_upload(context, host->share, entries * real, &device->share, error));
    return bsv_gpu_upload(context, host->sizes, host->count * bsv_max(host->weights, 1) * real,
                          &device->sizes, error);
}

static bsv_code upload_planes(const bsv_gpu_context *context, const bsv_sweep *host,
                              bsv_sweep_planes *device, bsv_error *error) {
    const int64_t index = sizeof(int32_t);
    BSV_TRY(bsv_gpu_upload(context, host->planes.start, (host->planes.count + 1) * index,
                           &device->start, error));
    return bsv_gpu_upload(context, host->planes.terms, host->terms * index, &device->terms, error);
}

static bsv_code lay_out_sweep(bsv_builder *builder, int operand, int64_t capacity, bsv_arena *arena,
                              bsv_error *error) {
    const bsv_gpu_context *context = builder->context;
    const bsv_problem *problem = builder->problem;
    bsv_sweep_batch *batch = &builder->sweeps[operand];
    const bsv_operand *size = &problem->operands[operand];
    const bsv_sweep *host = size->sweep;
    const int64_t count = bsv_matrices_among(problem, operand, capacity), real = sizeof(double);
    const bool is_list = bsv_is_list(problem, operand);
    *batch = (bsv_sweep_batch){
        *host, .items = bsv_take_matrices(problem->type, is_list ? size->elements : size->rows,
                                          is_list ? 1 : size->columns, count, arena)};
    batch->items.row_major = !problem->options.column_major;
    if (host->gather) {
        batch->move_count = host->gather->count;
        return bsv_gpu_upload(context, host->gather->moves,
                              batch->move_count * (int64_t)sizeof(bsv_move), &batch->moves, error);
    }
    if (bsv_can_sum_planes(host, problem->type))
        BSV_TRY(upload_planes(context, host, &batch->sweep.planes, error));
    else
        batch->weights = bsv_take_matrices(problem->type, bsv_sweep_weights(host), count, 1, arena);
    BSV_TRY(bsv_gpu_upload(context, host->lattice, real * host->terms * host->axes,
                           &batch->sweep.lattice, error));
    if (host->sizes)
        BSV_TRY(
            bsv_gpu_upload(context, host->sizes, real * host->terms, &batch->sweep.sizes, error));
    if (host->entry_sizes)
        BSV_TRY(bsv_gpu_upload(context, host->entry_sizes, real * size->elements,
                               &batch->sweep.entry_sizes, error));
    if (size->has_term_sizes)
        BSV_TRY(upload_lines(context, &host->lines, &batch->sweep.lines, error));
    return bsv_gpu_upload(context, host->basis,
                          bsv_sweep_weights(host) * size->elements * bsv_type_size(problem->type),
                          &batch->sweep.basis, error);
}

static bsv_code upload_pattern(const bsv_gpu_context *context, const bsv_pattern *host,
                               bsv_entry_lists *device, bsv_error *error) {
    const int64_t index = sizeof(int32_t), entries = host->count * index;
    BSV_TRY(bsv_gpu_upload(context, host->row_start, (host->rows + INT64_C(1)) * index,
                           &device->row_start, error));
    BSV_TRY(bsv_gpu_upload(context, host->column_start, (host->columns + INT64_C(1)) * index,
                           &device->column_start, error));
    BSV_TRY(bsv_gpu_upload(context, host->column, entries, &device->column, error));
    BSV_TRY(bsv_gpu_upload(context, host->row, entries, &device->row, error));
    return bsv_gpu_upload(context, host->position, entries, &device->position, error);
}

static bsv_code lay_out_stages(bsv_builder *builder, int64_t capacity, bsv_arena *arena,
                               bsv_error *error) {
    const bsv_problem *problem = builder->problem, *solved = builder->context->problem;
    builder->building = bsv_build_stage_lay_out(problem, solved, capacity, false, arena);
    builder->keeping = bsv_keep_stage_lay_out(problem, solved, capacity, arena);
    bsv_stage_tables *tables = &builder->building.tables;
    tables->basis = builder->sweeps[0].sweep.basis;
    tables->entry_sizes = builder->sweeps[0].sweep.entry_sizes;
    if (problem->pattern && (problem->stages.builds || problem->stages.asked.rss))
        BSV_TRY(upload_pattern(builder->context, problem->pattern, &tables->pattern, error));
    if (!problem->stages.rows)
        return BSV_SUCCESS;
    return bsv_gpu_upload(builder->context, problem->stages.rows,
                          problem->stages.row_count * (int64_t)sizeof *tables->rows, &tables->rows,
                          error);
}

bsv_code bsv_builder_lay_out(bsv_builder *builder, int64_t capacity, bsv_arena *arena,
                             bsv_error *error) {
    for (int i = 0; i < BSV_MAX_OPERANDS; i++)
        if (builder->problem->operands[i].sweep)
            BSV_TRY(lay_out_sweep(builder, i, capacity, arena, error));
    return bsv_has_stages(builder->problem) ? lay_out_stages(builder, capacity, arena, error)
                                            : BSV_SUCCESS;
}

/* Builds the items of one sweep, or their derivatives by the coordinate `axis`. */
static bsv_code build(const bsv_sweep_batch *batch, int axis, cudaStream_t stream,
                      bsv_error *error) {
    const int64_t elements = (int64_t)batch->items.rows * batch->items.columns;
    if (batch->sweep.gather || elements == 0) {
        CUDA_TRY(cudaMemsetAsync, batch->items.data, 0,
                 (size_t)(batch->items.count * elements * bsv_type_size(batch->items.type)),
                 stream);
        CUDA_TRY(bsv_launch_gather, batch, stream);
        return BSV_SUCCESS;
    }
    if (bsv_can_sum_planes(&batch->sweep, batch->items.type)) {
        CUDA_TRY(bsv_launch_sum_planes, batch, axis, stream);
        return BSV_SUCCESS;
    }
    CUDA_TRY(bsv_launch_sweep_weights, batch, axis, stream);
    CUDA_TRY(bsv_launch_sum_terms, batch, stream);
    if (batch->sweep.sizes && axis == BSV_NO_DERIVATIVE)
        CUDA_TRY(bsv_launch_match_mirrors, batch, stream);
    return BSV_SUCCESS;
}

static bsv_code run_step(void *builder, const bsv_step *step, bsv_error *error) {
    CUDA_TRY(bsv_launch_step, step, ((const bsv_builder *)builder)->context->stream);
    return BSV_SUCCESS;
}

static bsv_code differentiate(void *device, const double *points, int64_t count, int axis,
                              void *items, bsv_error *error) {
    const bsv_builder *builder = device;
    bsv_sweep_batch batch = builder->sweeps[0];
    batch.stored = points;
    batch.items.count = count;
    batch.items.data = items;
    return build(&batch, axis, builder->context->stream, error);
}

bsv_code bsv_builder_run(bsv_builder *builder, const bsv_batch *given, bsv_batch *solved,
                         bsv_error *error) {
    const bsv_problem *problem = builder->problem;
    *solved = *given;
    for (int i = 0; i < BSV_MAX_OPERANDS; i++) {
        bsv_sweep_batch *sweep = &builder->sweeps[i];
        if (!problem->operands[i].sweep)
            continue;
        sweep->stored = given->operands[i];
        sweep->items.count = bsv_matrices_among(problem, i, given->count);
        BSV_TRY(build(sweep, BSV_NO_DERIVATIVE, builder->context->stream, error));
        solved->operands[i] = sweep->items.data;
    }
    if (!bsv_has_stages(problem))
        return BSV_SUCCESS;
    bsv_direct_results(&builder->keeping, problem, given, solved);
    return bsv_build(&builder->building, given, solved,
                     &(bsv_queue){run_step, .device = builder, .is_gpu = true, .error = error});
}

bsv_code bsv_builder_judge(const bsv_builder *builder, const bsv_batch *solved, bsv_error *error) {
    const bsv_problem *problem = builder->context->problem;
    cudaStream_t stream = builder->context->stream;
    for (int i = 0; i < BSV_MAX_OPERANDS; i++) {
        if (!problem->operands[i].has_term_sizes)
            continue;
        bsv_outcomes outcomes = bsv_outcomes_of(problem, solved);
        outcomes.least_rcond = bsv_retry_sweep_rcond(problem);
        if (builder->building.cancellations)
            CUDA_TRY(bsv_launch_apply_cancellations, problem->type, builder->building.cancellations,
                     problem->operands[i].is_shared, &outcomes, solved->count, stream);
        else
            CUDA_TRY(bsv_launch_judge_cancellation, &builder->sweeps[i], &outcomes, solved->count,
                     stream);
    }
    return BSV_SUCCESS;
}

bsv_code bsv_builder_keep(const bsv_builder *builder, const bsv_batch *given,
                          const bsv_batch *solved, bsv_error *error) {
    if (!builder->problem->stages.keeps)
        return BSV_SUCCESS;
    return bsv_keep_results(
        &builder->keeping, &builder->building, given, solved,
        &(bsv_queue){run_step, differentiate, (void *)builder, .is_gpu = true, .error = error});
}
