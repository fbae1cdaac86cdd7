#include "core/problem.h"

#include <math.h>

bsv_problem bsv_without_sweeps(const bsv_problem *problem) {
    bsv_problem built = *problem;
    for (int i = 0; i < BSV_MAX_OPERANDS; i++)
        built.operands[i].sweep = NULL;
    return built;
}

int64_t bsv_operand_bytes(const bsv_problem *problem, int operand) {
    const bsv_sweep *sweep = problem->operands[operand].sweep;
    if (sweep)
        return sweep->axes ? sweep->axes * (int64_t)sizeof(double)
                           : sweep->terms * bsv_type_size(problem->type);
    return bsv_mul(problem->operands[operand].elements, bsv_type_size(problem->type));
}

int64_t bsv_result_bytes(const bsv_problem *problem, int result) {
    const bsv_result *described = &problem->results[result];
    return bsv_mul(bsv_shape_count(&described->shape), bsv_type_size(described->type));
}

int64_t bsv_operand_span(const bsv_problem *problem, int operand, int64_t count) {
    return bsv_mul(problem->operands[operand].is_shared ? 1 : count,
                   bsv_operand_bytes(problem, operand));
}

int64_t bsv_batch_bytes(const bsv_problem *problem, int64_t count) {
    int64_t bytes = bsv_mul(count, sizeof(uint8_t) + sizeof(float));
    for (int i = 0; i < problem->operand_count; i++)
        bytes = bsv_add(bytes, bsv_operand_span(problem, i, count));
    for (int i = 0; i < problem->result_count; i++)
        bytes = bsv_add(bytes, bsv_mul(count, bsv_result_bytes(problem, i)));
    return bytes;
}

int64_t bsv_item_bytes(const bsv_problem *problem) {
    const int64_t one = bsv_batch_bytes(problem, 1);
    return one == BSV_TOO_LARGE ? one : one - bsv_batch_bytes(problem, 0);
}

double bsv_building_flops(const bsv_problem *problem) {
    double flops = 0;
    for (const bsv_operand *each = problem->operands;
         each < problem->operands + problem->operand_count; each++)
        if (each->sweep && !each->sweep->gather)
            flops += each->sweep->terms * (4 * (double)each->elements + 100);
    return flops;
}

double bsv_hermitian_tolerance(const bsv_problem *problem) {
    return sqrt(fmax(bsv_type_epsilon(problem->type), problem->options.input_epsilon));
}

void *bsv_batch_rcond(const bsv_problem *problem, const bsv_batch *batch) {
    return problem->rcond_result ? batch->results[problem->rcond_result] : NULL;
}

bsv_batch bsv_batch_lay_out(const bsv_problem *problem, int64_t count, bsv_arena *arena) {
    bsv_batch batch = {.count = count};
    for (int i = 0; i < problem->operand_count; i++)
        batch.operands[i] = bsv_arena_take(arena, bsv_operand_span(problem, i, count), 1);
    for (int i = 0; i < problem->result_count; i++)
        batch.results[i] = bsv_arena_take(arena, count, bsv_result_bytes(problem, i));
    batch.status = bsv_arena_take(arena, count, sizeof *batch.status);
    if (!problem->options.no_check)
        batch.residual = bsv_arena_take(arena, count, sizeof *batch.residual);
    return batch;
}

bsv_batch bsv_batch_slice(const bsv_problem *problem, const bsv_batch *batch, int64_t first,
                          int64_t count) {
    bsv_batch slice = {.count = count, .status = batch->status + first};
    for (int i = 0; i < problem->operand_count; i++)
        slice.operands[i] =
            (char *)batch->operands[i] +
            (problem->operands[i].is_shared ? 0 : first * bsv_operand_bytes(problem, i));
    for (int i = 0; i < problem->result_count; i++)
        slice.results[i] = (char *)batch->results[i] + first * bsv_result_bytes(problem, i);
    if (batch->residual)
        slice.residual = batch->residual + first;
    return slice;
}

bool bsv_range_resolve(bsv_range *range, int64_t length) {
    if (!range->given)
        range->start = 0;
    if (!range->given || range->stop == BSV_TO_END)
        range->stop = length;
    range->start += range->start < 0 ? length : 0;
    range->stop += range->stop < 0 ? length : 0;
    return range->start >= 0 && range->start <= range->stop && range->stop <= length;
}
