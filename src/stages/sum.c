#include "stages/sum.h"

/* These bound the terms of a leaf. They decide the bits of every sum, and the meaning of the
 * partial sums in a file, so they belong to the file format. A GPU gives a thread to each number of
 * each leaf, so long leaves would leave it idle, and short ones would take memory. */
enum { MOST_LEAF_TERMS = 256, LEAF_MATRIX_ENTRIES = 1 << 16, MOST_BINS_A_VALUE = 4 };

enum { GPU_BROADENING_LANES = 64 };

static int64_t bin_count(const bsv_problem *problem) {
    return problem->stages.asked.histogram.count;
}

static bsv_histogram histogram_of(const bsv_problem *problem) {
    const bsv_bins *bins = &problem->stages.asked.histogram;
    return (bsv_histogram){bins->low, bins->high,
                           (bins->high - bins->low) / (double)bsv_max(bins->count, 1), bins->count,
                           problem->stages.asked.broadening};
}

/* Returns the doubles that one of the problem's results takes in a record. */
static int64_t numbers_of(const bsv_problem *problem, int result) {
    const bsv_result *kept = &problem->results[result];
    if (result > 0 && result == problem->rcond_result)
        return 0;
    if (bin_count(problem) > 0)
        return bsv_mul(bsv_result_size(problem, result).rows, bin_count(problem) + 2);
    return bsv_mul(bsv_shape_count(&kept->shape), 1 + bsv_type_is_complex(kept->type));
}

/* Whether the numbers of each result are followed by as many marks, which show their padding. */
static bool has_marks(const bsv_problem *problem) {
    return bsv_has_padding(problem) && bin_count(problem) == 0;
}

/* Returns where the numbers of a result start in a record. */
static int64_t start_of(const bsv_problem *problem, int result) {
    int64_t start = BSV_RECORD_HEAD;
    for (int i = 0; i < result; i++)
        start = bsv_add(start, bsv_mul(numbers_of(problem, i), 1 + has_marks(problem)));
    return start;
}

int64_t bsv_record_width(const bsv_problem *problem) {
    return start_of(problem, problem->result_count);
}

int64_t bsv_leaf_terms(const bsv_problem *problem) {
    const int64_t entries = problem->stages.solved.rows * problem->stages.solved.columns;
    int64_t terms = MOST_LEAF_TERMS;
    while (terms > 1 && bsv_mul(terms, entries) > LEAF_MATRIX_ENTRIES)
        terms /= 2;
    while (terms * bsv_result_size(problem, 0).columns * MOST_BINS_A_VALUE < bin_count(problem))
        terms *= 2;
    return terms;
}

/* Returns the binary digits of a counter that goes up to `leaves`. */
static int levels_for(int64_t leaves) {
    return 64 - __builtin_clzll((unsigned long long)leaves | 1);
}

static bsv_sum_stage lay_out(const bsv_problem *problem, int64_t leaf_terms, int64_t sums,
                             int64_t box_leaves, int64_t part_leaves, bsv_arena *arena) {
    bsv_sum_stage stage = {problem, bsv_record_width(problem), leaf_terms,
                           .levels = levels_for(part_leaves)};
    const int64_t bytes = bsv_mul(bsv_mul(sums, stage.width), sizeof(double));
    stage.leaves = bsv_arena_take(arena, box_leaves, bytes);
    stage.stacks = bsv_arena_take(arena, stage.levels + 1, bytes);
    stage.totals = bsv_arena_take(arena, 1, bytes);
    return stage;
}

/* Returns the bytes of the slots of an item's values. */
static int64_t slot_bytes(const bsv_problem *problem) {
    return bin_count(problem) > 0 ? bsv_result_size(problem, 0).columns * (int64_t)sizeof(int32_t)
                                  : 0;
}

bsv_sum_stage bsv_sum_stage_lay_out(const bsv_problem *problem, bsv_box_size most,
                                    int64_t part_terms, bsv_arena *arena) {
    const int64_t terms = bsv_leaf_terms(problem), part_leaves = bsv_ceil_div(part_terms, terms);
    bsv_sum_stage stage =
        lay_out(problem, terms, most.sums,
                bsv_min(bsv_ceil_div(most.terms, terms) + 1, part_leaves), part_leaves, arena);
    stage.slots = bsv_arena_take(arena, bsv_mul(most.sums, most.terms), slot_bytes(problem));
    return stage;
}

bsv_sum_stage bsv_part_stage_lay_out(const bsv_problem *problem, int64_t sums, int64_t parts,
                                     bsv_arena *arena) {
    return lay_out(problem, 1, sums, 1, parts, arena);
}

/* Beside its stack, a sum has an unfinished leaf, its total, and a leaf at each end of the box. */
int64_t bsv_sum_bytes(const bsv_problem *problem) {
    const int64_t leaves = bsv_ceil_div(problem->stages.summation.terms, bsv_leaf_terms(problem));
    return bsv_mul(bsv_record_width(problem), (levels_for(leaves) + 4) * (int64_t)sizeof(double));
}

int64_t bsv_leaf_bytes(const bsv_problem *problem) {
    const int64_t record = bsv_mul(bsv_record_width(problem), sizeof(double));
    return bsv_add(bsv_ceil_div(record, bsv_leaf_terms(problem)), slot_bytes(problem));
}

bsv_box_size bsv_largest_box(const bsv_problem *problem, bsv_box_size whole, bool by_sums,
                             int64_t most_items, int64_t most_bytes) {
    const int64_t fitting = by_sums ? most_items / bsv_max(whole.terms, 1) : most_items;
    const int64_t sums =
        bsv_clamp(bsv_min(fitting, most_bytes / bsv_sum_bytes(problem)), 1, whole.sums);
    return (bsv_box_size){sums, bsv_clamp(most_items / sums, 1, whole.terms)};
}

/* Describes all real numbers of each item of a result, as one row. */
static bsv_items real_numbers(const bsv_problem *problem, const bsv_batch *batch, int result) {
    const bsv_result *own = &problem->results[result];
    const bool is_complex = bsv_type_is_complex(own->type);
    return bsv_packed_items(batch->results[result],
                            is_complex ? bsv_type_real(own->type) : own->type, 1,
                            bsv_shape_count(&own->shape) * (1 + is_complex), false);
}

static void add_numbers(const bsv_problem *problem, const bsv_batch *batch, int64_t sums,
                        bsv_sum_job job, bsv_queue *queue) {
    for (int i = 0; i < problem->result_count; i++) {
        job.start = start_of(problem, i);
        job.amounts[0] = real_numbers(problem, batch, i);
        BSV_QUEUE(queue, add_number, sums, job.leaf_count, numbers_of(problem, i), .sum = job);
        if (!has_marks(problem))
            continue;
        bsv_sum_job marking = job;
        marking.start += numbers_of(problem, i);
        marking.marks = true;
        if (!problem->stages.summation.is_mean)
            marking.weights.data = NULL;
        BSV_QUEUE(queue, add_number, sums, job.leaf_count, numbers_of(problem, i), .sum = marking);
    }
}

static bool fuses_bins(const bsv_problem *problem, const bsv_queue *queue) {
    const bsv_histogram bins = histogram_of(problem);
    return queue->is_gpu && bins.count > 0 && bins.count <= BSV_MOST_FUSED_BINS &&
           !(bins.broadening > 0);
}

static void add_histograms(const bsv_problem *problem, const bsv_batch *batch, int64_t sums,
                           bsv_sum_job job, bsv_queue *queue) {
    assert(problem->results[0].role == BSV_VALUES);
    assert(problem->result_count <= BSV_MOST_BINNED_RESULTS);
    job.values = bsv_result_items(problem, batch, 0);
    job.value_count = bsv_result_size(problem, 0).columns;
    job.bins = histogram_of(problem);
    int64_t quantities = 0;
    for (int i = 0; i < problem->result_count; i++) {
        if (i > 0)
            job.amounts[i] = bsv_result_items(problem, batch, i);
        job.quantities[i] = numbers_of(problem, i) / (job.bins.count + 2);
        quantities += job.quantities[i];
    }
    if (job.bins.broadening > 0) {
        job.lanes = queue->is_gpu ? GPU_BROADENING_LANES : 1;
        BSV_QUEUE(queue, add_broadened, sums, job.leaf_count, job.lanes, .sum = job);
    } else if (fuses_bins(problem, queue)) {
        BSV_QUEUE(queue, bin, sums, job.leaf_count, quantities, .sum = job);
    } else {
        BSV_QUEUE(queue, find_slot, batch->count, 1, job.value_count, .sum = job);
        BSV_QUEUE(queue, add_histogram, sums, job.leaf_count, quantities, .sum = job);
    }
}

static bsv_sum_job job_of(const bsv_sum_stage *stage, int64_t first_term, int64_t terms,
                          bool ends) {
    const int64_t earlier = first_term % stage->leaf_terms;
    return (bsv_sum_job){stage->leaves,     stage->stacks,
                         stage->width,      stage->levels,
                         stage->leaf_terms, bsv_ceil_div(earlier + terms, stage->leaf_terms),
                         first_term,        terms,
                         .ends = ends,      .totals = stage->totals};
}

bsv_code bsv_add_box(const bsv_sum_stage *stage, const bsv_box *box, const bsv_batch *batch,
                     bsv_queue *queue) {
    const bsv_problem *problem = stage->problem;
    const int64_t sums = box->size.sums;
    bsv_sum_job job = job_of(stage, box->first_term, box->size.terms, box->ends);
    job.sum_step = box->by_sums ? box->size.terms : 1;
    job.term_step = box->by_sums ? 1 : sums;
    job.status = batch->status;
    job.slots = stage->slots;
    job.skips_failed = problem->stages.asked.skip_failed;
    job.residual = bsv_packed_items(batch->residual, BSV_FLOAT32, 1, 1, false);
    if (problem->rcond_result)
        job.rcond = bsv_result_items(problem, batch, problem->rcond_result);
    job.weights = bsv_input_items(problem, batch, BSV_WEIGHTS);
    BSV_QUEUE(queue, start_leaf, sums, job.leaf_count,
              fuses_bins(problem, queue) ? BSV_RECORD_HEAD : job.width, .sum = job);
    if (bin_count(problem) > 0)
        add_histograms(problem, batch, sums, job, queue);
    else
        add_numbers(problem, batch, sums, job, queue);
    BSV_QUEUE(queue, add_head, sums, job.leaf_count, 1, .sum = job);
    BSV_QUEUE(queue, fold_bough, sums, bsv_boughs_of(&job).count, job.width, .sum = job);
    BSV_QUEUE(queue, fold, sums, 1, job.width, .sum = job);
    return queue->code;
}

bsv_code bsv_add_part(const bsv_sum_stage *stage, int64_t sums, int64_t part, int64_t parts,
                      bsv_queue *queue) {
    BSV_QUEUE(queue, fold, sums, 1, stage->width,
              .sum = job_of(stage, part, parts > 0, part + 1 >= parts));
    return queue->code;
}

static void store_result(const bsv_problem *problem, const bsv_problem *summed, int index,
                         const bsv_batch *sums, bsv_finish_job job, bsv_queue *queue) {
    const bsv_result *result = &summed->results[index];
    job.to = real_numbers(summed, sums, index);
    job.start = start_of(problem, result->source);
    bsv_matrix_size size = {1, job.to.item_step};
    switch (result->derivation) {
    case BSV_AS_EDGES:
        BSV_QUEUE(queue, store_edge, 1, 1, size.columns, .finish = job);
        return;
    case BSV_AS_COUNT:
        job.start = BSV_RECORD_COUNT;
        break;
    case BSV_AS_LEAST_RCOND:
        job.start = BSV_RECORD_RCOND;
        break;
    case BSV_AS_BINS:
        job.to = bsv_result_items(summed, sums, index);
        job.start++;
        size = bsv_result_size(summed, index);
        break;
    case BSV_AS_BELOW:
    case BSV_AS_ABOVE:
        job.to = bsv_transposed(job.to);
        job.start += result->derivation == BSV_AS_ABOVE ? job.bins.count + 1 : 0;
        size = (bsv_matrix_size){size.columns, 1};
        break;
    default:
        job.marks_offset = has_marks(problem) ? numbers_of(problem, result->source) : 0;
    }
    BSV_QUEUE(queue, store_sum, sums->count, size.rows, size.columns, .finish = job);
}

bsv_code bsv_finish_sums(const bsv_problem *problem, const bsv_problem *summed, double *totals,
                         const bsv_batch *sums, bsv_queue *queue) {
    const bsv_operand *weights = &problem->operands[BSV_WEIGHTS];
    bsv_finish_job job = {totals,
                          bsv_record_width(problem),
                          problem->stages.summation.is_mean,
                          problem->stages.asked.skip_failed,
                          problem->operands[BSV_MASK].is_given,
                          has_marks(problem),
                          sums->status,
                          bsv_type_epsilon(weights->is_given ? weights->type : BSV_FLOAT64),
                          .row_step = bin_count(problem) + 2,
                          .bins = histogram_of(problem)};
    for (int i = 0; i < problem->result_count; i++)
        if (problem->results[i].may_be_infinite) {
            job.first_infinite = start_of(problem, i);
            job.stop_infinite = start_of(problem, i + 1);
        }
    BSV_QUEUE(queue, judge_sum, sums->count, 1, 1, .finish = job);
    for (int i = 0; i < summed->result_count; i++)
        store_result(problem, summed, i, sums, job, queue);
    job.start = BSV_RECORD_RESIDUAL;
    job.to = bsv_packed_items(sums->residual, BSV_FLOAT32, 1, 1, false);
    if (sums->residual)
        BSV_QUEUE(queue, store_sum, sums->count, 1, 1, .finish = job);
    return queue->code;
}
