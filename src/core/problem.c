#include "core/problem.h"

#include <math.h>
#include <string.h>

bool bsv_scales_a(const bsv_problem *problem) {
    return problem->stages.asked.scale.is_number || problem->operands[BSV_SCALE].is_given;
}

bool bsv_adds_to_a(const bsv_problem *problem) {
    return problem->stages.asked.shift.is_number || problem->operands[BSV_SHIFT].is_given ||
           problem->operands[BSV_OFFSET].is_given;
}

/* Returns the description of A after the building stage. */
static bsv_operand built_a(const bsv_problem *problem) {
    bsv_operand a = problem->operands[0];
    a.rows = problem->stages.solved.rows;
    a.columns = problem->stages.solved.columns;
    if (!problem->pattern)
        a.elements = bsv_mul(a.rows, a.columns);
    for (BSV_EACH_INPUT(i, problem))
        a.is_shared &= !bsv_goes_into_a(i) || problem->operands[i].is_shared;
    a.has_term_sizes =
        problem->stages.inverts_a && (bsv_adds_to_a(problem) || (a.sweep && !a.sweep->gather));
    return a;
}

bsv_problem bsv_as_solved(const bsv_problem *problem) {
    bsv_problem solved = *problem;
    const bsv_stages *stages = &problem->stages;
    if (stages->builds)
        solved.operands[0] = built_a(problem);
    if (problem->operands[BSV_ROW_WEIGHTS].is_given)
        solved.operands[1].is_shared &= problem->operands[BSV_ROW_WEIGHTS].is_shared;
    for (int i = 0; i < BSV_MAX_OPERANDS; i++)
        solved.operands[i].sweep = NULL;
    if (!bsv_has_stages(problem))
        return solved;
    for (int i = BSV_FIRST_STAGE_INPUT; i < BSV_MAX_INPUTS; i++)
        solved.operands[i] = (bsv_operand){0};
    solved.options = stages->solved.options;
    solved.result_count = stages->solved.result_count;
    solved.rcond_result = stages->solved.rcond_result;
    solved.rank_result = stages->solved.rank_result;
    memcpy(solved.results, stages->solved.results, sizeof stages->solved.results);
    solved.stages = (bsv_stages){0};
    return solved;
}

int64_t bsv_operand_bytes(const bsv_problem *problem, int operand) {
    const bsv_sweep *sweep = problem->operands[operand].sweep;
    if (sweep)
        return sweep->axes ? sweep->axes * (int64_t)sizeof(double)
                           : sweep->terms * bsv_type_size(problem->type);
    const bsv_type type =
        operand < BSV_FIRST_STAGE_INPUT ? problem->type : problem->operands[operand].type;
    return bsv_mul(problem->operands[operand].elements, bsv_type_size(type));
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
    for (BSV_EACH_INPUT(i, problem))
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
    /* Each derivative of a sweep is as much work as the sweep. */
    return problem->stages.asked.derivatives ? flops * (1 + problem->stages.coordinates) : flops;
}

double bsv_item_flops(const bsv_problem *problem) {
    const bsv_analysis *sparse = problem->analysis;
    const double building = bsv_building_flops(problem);
    if (!sparse)
        return building + problem->flops;
    /* Sparse arithmetic waits for memory, so each operation counts as several. */
    const bsv_range subset = problem->options.subset;
    /* Each eigenpair takes about ten solves. */
    const int64_t solves = subset.given ? 10 * (subset.stop + 4) : problem->operands[1].columns + 3;
    const double solving = (sparse->factor_entries + sparse->pattern->count + 100) * (double)solves;
    return building + 8 * (sparse->multiply_adds + solving);
}

double bsv_hermitian_tolerance(const bsv_problem *problem) {
    return sqrt(fmax(bsv_type_epsilon(problem->type), problem->options.input_epsilon));
}

void *bsv_batch_rcond(const bsv_problem *problem, const bsv_batch *batch) {
    return problem->rcond_result ? batch->results[problem->rcond_result] : NULL;
}

void bsv_inputs_lay_out(const bsv_problem *problem, int64_t count, bsv_batch *batch,
                        bsv_arena *arena) {
    for (BSV_EACH_INPUT(i, problem))
        batch->operands[i] = bsv_arena_take(arena, bsv_operand_span(problem, i, count), 1);
}

void bsv_outcome_lay_out(const bsv_problem *problem, int64_t count, bsv_batch *batch,
                         bsv_arena *arena) {
    for (int i = 0; i < problem->result_count; i++)
        batch->results[i] = bsv_arena_take(arena, count, bsv_result_bytes(problem, i));
    batch->status = bsv_arena_take(arena, count, sizeof *batch->status);
    if (!problem->options.no_check)
        batch->residual = bsv_arena_take(arena, count, sizeof *batch->residual);
}

bsv_batch bsv_batch_lay_out(const bsv_problem *problem, int64_t count, bsv_arena *arena) {
    bsv_batch batch = {.count = count};
    bsv_inputs_lay_out(problem, count, &batch, arena);
    bsv_outcome_lay_out(problem, count, &batch, arena);
    return batch;
}

bsv_batch bsv_batch_slice(const bsv_problem *problem, const bsv_batch *batch, int64_t first,
                          int64_t count) {
    bsv_batch slice = {.count = count, .status = batch->status ? batch->status + first : NULL};
    for (BSV_EACH_INPUT(i, problem))
        slice.operands[i] =
            (char *)batch->operands[i] +
            (problem->operands[i].is_shared ? 0 : first * bsv_operand_bytes(problem, i));
    for (int i = 0; i < problem->result_count; i++)
        if (batch->results[i])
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
