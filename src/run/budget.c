#include "run/budget.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "api/engine.h"
#include "api/grouper.h"
#include "api/summer.h"
#include "io/matlab.h"
#include "run/checkpoint.h"
#include "run/results.h"

#define DEFAULT_CAP (2 * BSV_GIB)

/* A block of this size is large enough for reads and copies at full speed, and small enough to pin
 * quickly. */
#define BLOCK_BYTES (16 * BSV_MIB)
/* A GPU needs about this many items at once. So a block of large items grows beyond BLOCK_BYTES, up
 * to LARGE_BLOCK_BYTES. */
enum { FULL_GPU_DENSE_ITEMS = 256, FULL_GPU_SPARSE_ITEMS = 4096 };
#define LARGE_BLOCK_BYTES (128 * BSV_MIB)
#define LARGEST_JOURNAL (8 * BSV_MIB)
#define ALL_BLOCKS_BYTES (512 * BSV_MIB)
/* About a tenth of a second on one core, which keeps progress and checkpoints frequent. */
#define THREAD_FLOPS_PER_BLOCK 2e8

/* Three workers can read, solve and write at the same time. A GPU is faster than one reader, so it
 * gets more workers, which are divided among the ranks that share it. Still more would only pin
 * memory and wait for the file. */
enum { MIN_WORKERS = 3, WORKERS_A_GPU = 12 };
/* The most bytes that alignment can add to the arrays of a block. */
enum { BLOCK_PADDING = (BSV_MAX_INPUTS + BSV_MAX_SOLVED_RESULTS + 3) * BSV_ALIGNMENT };

/* Bytes of host memory: for each solver thread, for each item of a block, for each worker apart
 * from its items, and once for the sparse analysis and for the journal. */
typedef struct {
    int64_t thread, item, worker, analysis, journal;
} costs;

/* The bytes of host memory that a rank needs, with blocks of `block` items. */
static int64_t total(costs cost, int64_t threads, int64_t workers, int64_t block) {
    const int64_t buffers = bsv_mul(workers, bsv_add(bsv_mul(block, cost.item), cost.worker));
    return bsv_add(bsv_add(bsv_mul(threads, cost.thread), buffers),
                   bsv_add(cost.analysis, cost.journal));
}

static bsv_code refuse(const bsv_job *job, const bsv_input *input, int64_t needed, int64_t cap,
                       int64_t share, bsv_error *error) {
    const bsv_operand_source a = bsv_input_source(input, 0);
    const bsv_operand *size = &bsv_input_problem(input)->operands[0];
    bsv_error_set(error, BSV_INVALID,
                  "%s: %s: one item of %" PRId64 " x %" PRId64 " needs %s of host memory", a.file,
                  a.path, size->rows, size->columns, bsv_bytes_text(needed).text);
    if (needed > share)
        bsv_append(
            error->message, sizeof error->message,
            ", and this rank's share of the node is %s; use a larger node or fewer ranks on it",
            bsv_bytes_text(share).text);
    else
        bsv_append(error->message, sizeof error->message,
                   ", and %s is %s; use --memory %" PRId64 "M",
                   job->memory ? "the cap" : "the default cap", bsv_bytes_text(cap).text,
                   needed / BSV_MIB + 1);
    const bsv_problem *problem = bsv_input_problem(input);
    if (a.pattern && !problem->pattern && problem->operation->factorization)
        bsv_append(error->message, sizeof error->message,
                   "; these options expand the sparse matrix, which %s keeps sparse with %s",
                   problem->operation->name,
                   problem->operation->solves_subsets ? "--subset 0:K and a sparse B or none"
                                                      : "no --gram, --offset or dense --method");
    return BSV_INVALID;
}

static int64_t full_gpu_items(const bsv_problem *problem) {
    return problem->pattern ? FULL_GPU_SPARSE_ITEMS : FULL_GPU_DENSE_ITEMS;
}

/* The number of items in a block, before the cap on memory is applied. */
static int64_t preferred_block(const bsv_problem *problem, const bsv_method *method,
                               int64_t item_bytes, int64_t threads) {
    /* Each size in a block is a call of its own, which a GPU needs enough items for. */
    const bool is_split = bsv_has_padding(problem) && method->device == BSV_DEVICE_GPU;
    const int64_t by_bytes = (is_split ? LARGE_BLOCK_BYTES : BLOCK_BYTES) / item_bytes;
    /* The items of a sweep take few bytes to read, but are as large as any others once built. */
    const bsv_problem solved = bsv_as_solved(problem);
    const int64_t as_built = 2 * LARGE_BLOCK_BYTES / bsv_item_bytes(&solved);
    if (method->device == BSV_DEVICE_GPU)
        return bsv_max(bsv_min(by_bytes, as_built),
                       bsv_clamp(bsv_min(LARGE_BLOCK_BYTES / item_bytes, 4 * as_built), 1,
                                 full_gpu_items(problem)));
    const int64_t per_thread = (int64_t)(THREAD_FLOPS_PER_BLOCK / bsv_item_flops(problem));
    return threads * bsv_max(1, bsv_min(per_thread, by_bytes / threads));
}

int64_t bsv_budget_cap(const bsv_job *job, const bsv_placement *placement) {
    return bsv_min(job->memory ? job->memory : DEFAULT_CAP, placement->host_memory);
}

/* Returns the bytes of a summer for each item of a box. The sums of a box may take as much again as
 * its items do. */
static int64_t summer_item_bytes(const bsv_problem *problem) {
    return bsv_mul(2, bsv_summer_item_bytes(problem));
}

/* In a job of sums, a worker has the records of a box and the items' inputs on the host. Its summer
 * is there too, unless it is on a GPU. */
static void count_sums(const bsv_problem *problem, const bsv_method *method, costs *cost) {
    for (int i = 0; i < problem->result_count; i++)
        cost->item -= i > 0 && i == problem->rank_result ? 0 : bsv_result_bytes(problem, i);
    const int64_t record = bsv_mul(bsv_record_width(problem), sizeof(double));
    /* The record of a sum is at most a fifth of what the summer needs for it. */
    int64_t sums_an_item = bsv_ceil_div(bsv_summer_item_bytes(problem), 5);
    const bsv_summation *summation = &problem->stages.summation;
    if (summation->ends_in_terms) { /* a box with several sums then has a leaf of each */
        const int64_t terms = bsv_clamp(summation->terms, 1, bsv_leaf_terms(problem));
        sums_an_item = bsv_min(sums_an_item, bsv_ceil_div(record, terms));
    }
    const bool has_one_sum = summation->sums == 1;
    cost->item = bsv_add(cost->item, has_one_sum ? 0 : sums_an_item);
    cost->worker = bsv_add(cost->worker, bsv_add(record, BLOCK_PADDING));
    if (method->device == BSV_DEVICE_GPU)
        return;
    cost->item = bsv_add(cost->item, summer_item_bytes(problem));
    cost->worker = bsv_add(cost->worker, bsv_sum_bytes(problem));
}

static costs costs_of(const bsv_input *input, const bsv_problem *problem, const bsv_method *method,
                      int64_t cap) {
    /* What shared operands take does not grow with a block. */
    const int64_t shared = bsv_batch_bytes(problem, 0);
    const int64_t shared_scratch = bsv_input_scratch_bytes(input, 0),
                  scratch = bsv_input_scratch_bytes(input, 1);
    const bool scratch_grows = bsv_input_scratch_bytes(input, INT32_MAX) > shared_scratch;
    costs cost = {.thread = bsv_engine_thread_bytes(problem, method),
                  .item = bsv_add(bsv_item_bytes(problem),
                                  bsv_add(scratch_grows ? scratch : 0, BSV_ENGINE_ITEM_BYTES)),
                  .worker = bsv_add(bsv_add(shared, shared_scratch), BLOCK_PADDING),
                  .analysis = problem->analysis ? problem->analysis->bytes : 0,
                  .journal = bsv_clamp(cap / 64, BSV_MIN_JOURNAL_BYTES, LARGEST_JOURNAL)};
    cost.item = bsv_add(cost.item, bsv_grouper_item_bytes(problem));
    if (problem->stages.sums && cost.item != BSV_TOO_LARGE)
        count_sums(problem, method, &cost);
    return cost;
}

/* Makes the workers' summers fit in half of the GPU's memory, and leaves the rest to the engine. */
static void fit_summers(const bsv_problem *problem, bsv_budget *budget) {
    bsv_resources *resources = &budget->resources;
    const int64_t room = resources->gpu_memory / 2;
    const int64_t fixed = bsv_add(bsv_sum_bytes(problem), bsv_batch_bytes(problem, 0));
    const int64_t item = bsv_add(summer_item_bytes(problem), bsv_item_bytes(problem));
    const int64_t whole = bsv_add(fixed, bsv_mul(item, resources->max_items));
    budget->workers = (int)bsv_clamp(room / whole, 1, budget->workers);
    resources->max_items = bsv_clamp((room - fixed) / item, 1, resources->max_items);
    resources->gpu_memory -= room;
}

bsv_code bsv_budget_make(const bsv_job *job, const bsv_input *input, const bsv_problem *problem,
                         const bsv_method *method, const bsv_placement *placement,
                         int64_t own_items, bsv_budget *budget, bsv_error *error) {
    const int64_t cap = bsv_budget_cap(job, placement);
    const int64_t turning_bytes = /* sums are turned only once they are finished */
        bsv_results_turning_bytes(problem,
                                  !problem->stages.sums && bsv_names_matlab_file(job->output));
    costs cost = costs_of(input, problem, method, cap);
    cost.worker = bsv_add(cost.worker, turning_bytes);
    const int64_t least_bytes = total(cost, 1, 1, 1);
    if (least_bytes > cap) /* a higher cap also has a larger journal */
        return refuse(job, input, bsv_add(least_bytes, bsv_min(least_bytes / 32, LARGEST_JOURNAL)),
                      cap, placement->host_memory, error);

    const bool on_gpu = method->device == BSV_DEVICE_GPU;
    own_items = bsv_max(1, own_items);
    /* With a GPU, the threads run only the retry, so half of the memory is kept for the blocks. */
    int64_t threads = bsv_min(placement->threads, own_items);
    while (threads > 1 &&
           total(cost, threads, 1, threads) > (on_gpu ? cap / 2 + cost.analysis / 2 : cap))
        threads--;

    int64_t block = preferred_block(problem, method, cost.item, threads);
    const int64_t granule = bsv_input_granule(input);
    if (bsv_mul(granule, cost.item) <= LARGE_BLOCK_BYTES)
        block = bsv_max(block / granule, 1) * granule;
    if (on_gpu && problem->stages.sums) /* so that a range has no small box at its end */
        block = INT64_C(1) << (int)ceil(log2((double)block));
    /* Each rank should get several blocks, so that reading, solving and writing overlap and the
     * ranks finish together. */
    const int64_t least = on_gpu ? bsv_min(own_items, full_gpu_items(problem)) : threads;
    block = bsv_min(block, bsv_max(least, bsv_ceil_div(own_items, MIN_WORKERS)));

    const int64_t feeders = bsv_min(placement->threads, WORKERS_A_GPU / placement->ranks_on_gpu);
    int64_t workers = on_gpu ? bsv_min(feeders, ALL_BLOCKS_BYTES / (block * cost.item)) : 0;
    workers = bsv_min(bsv_max(workers, MIN_WORKERS), bsv_ceil_div(own_items, block));
    while (workers > 1 && total(cost, threads, workers, on_gpu ? 1 : threads) > cap)
        workers--;
    block = bsv_min(block, (cap - total(cost, threads, workers, 0)) / workers / cost.item);

    *budget = (bsv_budget){
        .resources = {.threads = (int)threads,
                      .gpu = placement->gpu,
                      .gpu_memory = job->memory ? bsv_min(job->memory, placement->gpu_memory)
                                                : placement->gpu_memory,
                      .max_items = block,
                      .chooses_by_size = strcmp(bsv_requested_method(&job->solver), "auto") == 0,
                      .shared_memory = placement->gpu_shared_memory},
        .workers = (int)workers,
        .journal_bytes = cost.journal,
        .turning_bytes = turning_bytes,
        .host_bytes = total(cost, threads, workers, block)};
    if (problem->stages.sums && on_gpu)
        fit_summers(problem, budget);
    if (problem->stages.sums)
        budget->sum_bytes = bsv_mul(budget->resources.max_items, bsv_summer_item_bytes(problem));
    return BSV_SUCCESS;
}
