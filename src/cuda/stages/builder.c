#include "cuda/stages/builder.h"

bsv_code bsv_builder_open(bsv_builder *builder, const bsv_gpu_context *context, bsv_error *error) {
    bsv_routines *routines = &builder->routines;
    routines->context = *context;
    for (int i = 0; i < BSV_MAX_OPERANDS; i++) {
        const bsv_sweep *sweep = context->problem->operands[i].sweep;
        routines->libraries |= sweep && !sweep->gather ? BSV_CUBLAS : 0;
    }
    routines->context.vendor = routines->libraries ? &routines->streams.slot[0].vendor : NULL;
    return routines->libraries
               ? bsv_streams_open(&routines->streams, routines->libraries, context->stream, error)
               : BSV_SUCCESS;
}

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

static bsv_code lay_out_sweep(const bsv_gpu_context *context, int operand, int64_t capacity,
                              bsv_sweep_batch *batch, bsv_arena *arena, bsv_error *error) {
    const bsv_problem *problem = context->problem;
    const bsv_operand *size = &problem->operands[operand];
    const bsv_sweep *host = size->sweep;
    const int64_t count = bsv_matrices_among(problem, operand, capacity), real = sizeof(double);
    const bool is_list = operand == 0 && problem->pattern;
    *batch = (bsv_sweep_batch){
        *host, .items = bsv_take_matrices(problem->type, is_list ? size->elements : size->rows,
                                          is_list ? 1 : size->columns, count, arena)};
    batch->items.row_major = !problem->options.column_major;
    if (host->gather) {
        batch->move_count = host->gather->count;
        return bsv_gpu_upload(context, host->gather->moves,
                              batch->move_count * (int64_t)sizeof(bsv_move), &batch->moves, error);
    }
    batch->weights = bsv_take_matrices(problem->type, bsv_sweep_weights(host), count, 1, arena);
    BSV_TRY(bsv_gpu_upload(context, host->lattice, real * host->terms * host->axes,
                           &batch->sweep.lattice, error));
    if (host->sizes)
        BSV_TRY(
            bsv_gpu_upload(context, host->sizes, real * host->terms, &batch->sweep.sizes, error));
    if (size->has_term_sizes)
        BSV_TRY(upload_lines(context, &host->lines, &batch->sweep.lines, error));
    return bsv_gpu_upload(context, host->basis,
                          bsv_sweep_weights(host) * size->elements * bsv_type_size(problem->type),
                          &batch->sweep.basis, error);
}

bsv_code bsv_builder_lay_out(bsv_builder *builder, int64_t capacity, bsv_arena *arena,
                             bsv_error *error) {
    const bsv_gpu_context *context = &builder->routines.context;
    for (int i = 0; i < BSV_MAX_OPERANDS; i++)
        if (context->problem->operands[i].sweep)
            BSV_TRY(lay_out_sweep(context, i, capacity, &builder->sweeps[i], arena, error));
    return BSV_SUCCESS;
}

/* Builds the items of one sweep. With a column of `basis` for each term and a column of `weights`
 * for each item, all the items are one matrix product, basis × weights. */
static bsv_code build(const bsv_routines *routines, bsv_sweep_batch *batch, bsv_error *error) {
    cudaStream_t stream = routines->context.stream;
    const bsv_type type = batch->items.type;
    const int64_t elements = (int64_t)batch->items.rows * batch->items.columns;
    if (batch->sweep.gather || elements == 0) {
        CUDA_TRY(cudaMemsetAsync, batch->items.data, 0,
                 (size_t)(batch->items.count * elements * bsv_type_size(type)), stream);
        CUDA_TRY(bsv_launch_gather, batch, stream);
        return BSV_SUCCESS;
    }
    batch->weights.columns = (int)batch->items.count;
    const bsv_matrices basis = {type, (int)elements, batch->weights.rows, .count = 1,
                                .data = (void *)batch->sweep.basis};
    const bsv_matrices items = {type, (int)elements, batch->weights.columns, .count = 1,
                                .data = batch->items.data};
    CUDA_TRY(bsv_launch_sweep_weights, batch, stream);
    BSV_TRY(bsv_multiply(routines, basis, BSV_FORM_GENERAL, batch->weights, BSV_FORM_GENERAL,
                         &items, error));
    if (batch->sweep.sizes)
        CUDA_TRY(bsv_launch_match_mirrors, batch, stream);
    return BSV_SUCCESS;
}

bsv_code bsv_builder_run(bsv_builder *builder, bsv_batch *batch, bsv_error *error) {
    const bsv_problem *problem = builder->routines.context.problem;
    for (int i = 0; i < BSV_MAX_OPERANDS; i++) {
        bsv_sweep_batch *sweep = &builder->sweeps[i];
        if (!problem->operands[i].sweep)
            continue;
        sweep->stored = batch->operands[i];
        sweep->items.count = bsv_matrices_among(problem, i, batch->count);
        BSV_TRY(build(&builder->routines, sweep, error));
        batch->operands[i] = sweep->items.data;
    }
    return BSV_SUCCESS;
}

bsv_code bsv_builder_judge(const bsv_builder *builder, const bsv_batch *batch, bsv_error *error) {
    const bsv_gpu_context *context = &builder->routines.context;
    bsv_outcomes outcomes = bsv_outcomes_of(context->problem, batch);
    outcomes.least_rcond = bsv_retry_sweep_rcond(context->problem);
    for (int i = 0; i < BSV_MAX_OPERANDS; i++)
        if (context->problem->operands[i].has_term_sizes)
            CUDA_TRY(bsv_launch_judge_cancellation, &builder->sweeps[i], &outcomes, batch->count,
                     context->stream);
    return BSV_SUCCESS;
}
