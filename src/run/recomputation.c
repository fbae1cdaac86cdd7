/* If this build and this CPU made the output, the same method gives the same numbers, and they must
 * agree to within the tolerance. Otherwise the rounding errors differ, and nothing that is stored
 * says how much a result magnifies them. A result may then differ by the root of the tolerance. If
 * it differs by more, it is computed a third time, by the retry, and is wrong only if it is far
 * from the two in comparison with their distance from each other. */
#include "run/recomputation.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "core/summation.h"
#include "cpu/solver.h"
#include "run/boxes.h"
#include "run/comparison.h"
#include "run/progress.h"

#define BLOCK_BYTES (32 * BSV_MIB)

/* Sums are computed again as far as this many operations for each thread allow, which is about a
 * minute. */
#define AFFORDABLE_FLOPS 3e11

/* A solution is promised to about eps / rcond. It may differ by this many times that. */
#define CONDITION_MARGIN 8

/* One way to compute the results again, and what it gave last. */
typedef struct {
    bsv_engine *engine;
    bsv_batch results;
} attempt;

typedef struct {
    const bsv_world *world;
    const bsv_job *job;
    bsv_input *input;
    bsv_problem problem, outcome, wide_outcome;
    bsv_analysis analysis;
    bsv_range items;
    bsv_stored_results stored;
    bool is_repeatable;
    double limit;                    /* on a relative difference */
    double largest[BSV_MAX_RESULTS]; /* of each kept result, among the items of a block or a sum */
    /* What rounding may move from one bin of a histogram to the next, for each kept result, and the
     * weight of the items that were looked at. */
    double on_edges[BSV_MAX_RESULTS], weight;

    int64_t count, block; /* of the output's items: all of them, and those in a block */
    bsv_sum_geometry geometry;
    bsv_box_size box;
    int64_t stride; /* each sum whose index is a multiple of this is computed again; 0 for none */

    attempt attempts[2];
    void *memory, *scratch;
    bsv_batch inputs, kept; /* of a block or box, and what the output holds for a block */
    bsv_summer summer;
    double *totals;
    bsv_verification found;
} recomputer;

static void lay_out(recomputer *self, bsv_arena *arena) {
    const bsv_problem *problem = &self->problem;
    const int64_t items = problem->stages.sums ? self->box.terms : self->block;
    self->inputs = bsv_box_batch_lay_out(problem, items, arena);
    self->scratch = bsv_arena_take(arena, bsv_input_scratch_bytes(self->input, items), 1);
    bsv_outcome_lay_out(&self->wide_outcome, self->block, &self->kept, arena);
    bsv_outcome_lay_out(&self->outcome, self->block, &self->attempts[0].results, arena);
    bsv_outcome_lay_out(&self->outcome, 1, &self->attempts[1].results, arena);
    if (!problem->stages.sums)
        return;
    self->summer =
        bsv_summer_lay_out(problem, self->box, self->geometry.summation.terms, false, arena);
    self->totals = bsv_arena_take(arena, bsv_record_width(problem), sizeof *self->totals);
}

static bsv_code make_engines(recomputer *self, int threads, bsv_error *error) {
    const bsv_record *record = bsv_result_file_record(self->stored.file);
    const bsv_method *method = NULL;
    bsv_text way = {"cpu "};
    bsv_append(way.text, sizeof way.text, "%s", bsv_record_text(record, "method"));
    const char *later = bsv_record_text(record, "resumed_with");
    self->is_repeatable =
        !bsv_has_padding(&self->problem) && /* as the method of each size is not recorded */
        !*bsv_record_text(record, "runs") &&
        strcmp(bsv_record_text(record, "device"), "cpu") == 0 &&
        (!*later || strcmp(later, way.text) == 0) &&
        strcmp(bsv_record_text(record, "version"), bsv_version()) == 0 &&
        strstr(bsv_record_text(record, "libraries"), bsv_cpu_library_versions().text) &&
        !bsv_method_choose(&self->problem, bsv_record_text(record, "method"), BSV_DEVICE_CPU,
                           &method, error);
    if (!self->is_repeatable)
        BSV_TRY(bsv_method_choose(&self->problem, "auto", BSV_DEVICE_CPU, &method, error));
    const double tolerance = self->problem.options.tolerance;
    self->limit = self->is_repeatable ? tolerance : sqrt(tolerance);
    const bsv_resources resources = {(int)bsv_min(threads, self->inputs.count),
                                     .max_items = self->inputs.count};
    BSV_TRY(
        bsv_engine_create(&self->problem, method, &resources, &self->attempts[0].engine, error));
    const bsv_method retry = {"retry", .device = BSV_DEVICE_CPU,
                              .cpu = self->job->operation->retry};
    return self->is_repeatable ? BSV_SUCCESS
                               : bsv_engine_create(&self->problem, &retry, &resources,
                                                   &self->attempts[1].engine, error);
}

/* Sets the sizes of the work, and which sums it can afford. */
static bsv_code size_work(recomputer *self, int threads, bsv_error *error) {
    const bsv_problem *problem = &self->problem;
    const int64_t bytes =
        self->job->memory ? bsv_min(self->job->memory / 4, BLOCK_BYTES) : BLOCK_BYTES;
    self->count = self->items.stop - self->items.start;
    if (!problem->stages.sums) {
        self->block = bsv_clamp(bytes / bsv_batch_bytes(&self->wide_outcome, 1), 1,
                                bsv_ceil_div(self->count, self->world->size));
        return BSV_SUCCESS;
    }
    BSV_TRY(bsv_sum_geometry_of(self->input, self->items, &self->geometry, error));
    const bsv_summation *summation = &self->geometry.summation;
    const int64_t item_bytes = bsv_add(bsv_item_bytes(problem), bsv_leaf_bytes(problem));
    self->count = summation->sums;
    self->block = 1;
    self->box = (bsv_box_size){1, bsv_clamp(bytes / item_bytes, 1, summation->terms)};
    const double affordable = AFFORDABLE_FLOPS * threads * self->world->size /
                              (bsv_item_flops(problem) * (double)bsv_max(summation->terms, 1));
    self->stride = affordable >= 1 ? (int64_t)fmax(ceil((double)self->count / affordable), 1) : 0;
    bsv_world_broadcast(self->world, &self->stride, sizeof self->stride);
    return BSV_SUCCESS;
}

static bsv_code open_job(recomputer *self, bsv_error *error) {
    const bsv_job *job = self->job;
    BSV_TRY(bsv_input_open(&job->input, job->operation, &job->solver.options, &self->input, error));
    self->problem = *bsv_input_problem(self->input);
    self->items = job->items;
    if (!bsv_range_resolve(&self->items, bsv_shape_count(bsv_input_batch_shape(self->input))))
        return BSV_FAIL(error, BSV_INVALID, "%s has too few items for %s", job->input.file,
                        job->output);
    if (self->problem.pattern) {
        self->problem.analysis = &self->analysis;
        BSV_TRY(bsv_analyze(self->problem.pattern, bsv_factorization_of(&self->problem),
                            &self->analysis, error));
    }
    self->outcome = bsv_as_summed(&self->problem);
    self->wide_outcome = bsv_in_double(&self->outcome);
    self->stored.outcome = &self->outcome;
    return BSV_SUCCESS;
}

static bsv_code prepare(recomputer *self, int threads, bsv_error *error) {
    BSV_TRY(size_work(self, threads, error));
    if (bsv_find_stored_results(&self->stored, self->count, error))
        return bsv_error_prefix(error, "%s does not go with %s", self->job->output,
                                self->job->input.file);
    bsv_arena arena = {0};
    lay_out(self, &arena);
    BSV_TRY(bsv_allocate(arena.used, &self->memory, error));
    lay_out(self, &(bsv_arena){.base = self->memory});
    return make_engines(self, threads, error);
}

/* Returns the largest finite number in the first `count` items of an input, or 1 without it. */
static double largest_of_input(const recomputer *self, int input, int64_t count) {
    const bsv_operand *own = &self->problem.operands[input];
    const bsv_items given = bsv_input_items(&self->problem, &self->inputs, input);
    const bsv_items numbers = bsv_packed_items(given.data, given.type, 1, 1, false);
    double largest = given.data ? 0 : 1;
    for (int64_t at = 0; given.data && at < bsv_distinct(&given, count) * own->elements; at++) {
        const double size = bsv_size(bsv_load(&numbers, at, 0, 0));
        largest = isfinite(size) ? fmax(size, largest) : largest;
    }
    return largest;
}

static void note_sizes(recomputer *self, const attempt *way, bsv_batch items, int64_t count) {
    const bsv_problem *problem = &self->problem;
    items.count = count;
    for (int i = 0; way == self->attempts && !self->is_repeatable && i < problem->result_count;
         i++) {
        double size = bsv_largest_of_result(problem, &items, i);
        if (problem->results[i].derivation == BSV_AS_RSS) /* which an exact fit has only noise in */
            size = pow(largest_of_input(self, 1, count), 2) *
                   largest_of_input(self, BSV_ROW_WEIGHTS, count);
        self->largest[i] = fmax(self->largest[i], size);
    }
}

/* Adds what the values of the last box that are within rounding of an edge put into their bins. */
static void note_edges(recomputer *self, int64_t count) {
    const bsv_problem *problem = &self->problem;
    const bsv_bins *bins = &problem->stages.asked.histogram;
    const bsv_batch *items = &self->summer.items;
    const bsv_items values = bsv_result_items(problem, items, 0),
                    weights = bsv_input_items(problem, &self->inputs, BSV_WEIGHTS);
    const double width = (bins->high - bins->low) / (double)bins->count;
    const double rounding =
        problem->options.tolerance * fmax(self->largest[0], fmax(-bins->low, bins->high));
    for (int64_t item = 0; item < count; item++) {
        if (items->status[item] != BSV_OK)
            continue;
        const double weight = weights.data ? bsv_load(&weights, item, 0, 0).re : 1;
        self->weight += weight;
        for (int64_t j = 0; j < bsv_result_size(problem, 0).columns; j++) {
            if (!(fabs(remainder(bsv_load(&values, item, 0, j).re - bins->low, width)) <= rounding))
                continue;
            self->on_edges[0] += fabs(weight);
            for (int i = 1; i < problem->result_count; i++) {
                const bsv_items amounts = bsv_result_items(problem, items, i);
                self->on_edges[i] +=
                    fabs(weight) *
                    bsv_column_size(&amounts, item, bsv_result_size(problem, i).rows, j);
            }
        }
    }
}

static bsv_code compute_sum(recomputer *self, attempt *way, int64_t sum, bsv_error *error) {
    const int64_t terms = self->geometry.summation.terms;
    bsv_box_walk walk = {&self->geometry, {sum, 0, {1, terms}}, .most = self->box};
    const bsv_site host = {.threads = 1};
    bsv_queue queue = bsv_site_queue(&host, error);
    while (bsv_next_box(&walk)) {
        BSV_TRY(bsv_read_box(self->input, &walk, &self->inputs, self->scratch, error));
        BSV_TRY(bsv_solve_box(&self->summer, way->engine, &walk, &self->inputs, self->totals,
                              &(bsv_engine_tally){0}, error));
        note_sizes(self, way, self->summer.items, walk.box.size.terms);
        if (way == self->attempts && !self->is_repeatable &&
            self->problem.stages.asked.histogram.count > 0)
            note_edges(self, walk.box.size.terms);
    }
    if (terms == 0)
        BSV_TRY(bsv_add_part(&self->summer.stage, 1, 0, 0, &queue));
    return bsv_finish_sums(&self->problem, &self->outcome, self->summer.stage.totals, &way->results,
                           &queue);
}

/* Computes `count` items of the output again, from the index `first` on. */
static bsv_code compute(recomputer *self, attempt *way, int64_t first, int64_t count,
                        bsv_error *error) {
    way->results.count = count;
    if (self->problem.stages.sums)
        return compute_sum(self, way, first, error);
    memcpy(way->results.operands, self->inputs.operands, sizeof way->results.operands);
    BSV_TRY(bsv_input_read(self->input, self->items.start + first, &way->results, self->scratch,
                           error));
    BSV_TRY(bsv_engine_execute(way->engine, &way->results, NULL, &(bsv_engine_tally){0}, error));
    note_sizes(self, way, way->results, count);
    return BSV_SUCCESS;
}

/* With --skip-failed, a sum has a value even if its status is not ok. */
static bool has_value(const recomputer *self, int64_t index) {
    const uint8_t status = self->kept.status[index];
    if (!self->problem.stages.asked.skip_failed || !bsv_is_failure(status))
        return status == BSV_OK || status == BSV_SKIPPED;
    return !isnan(*(const double *)self->kept.results[0]);
}

static void record(recomputer *self, int64_t index, double difference) {
    uint8_t status = difference <= self->limit ? BSV_OK : BSV_INACCURATE;
    const bsv_batch verdict = {1, .status = &status, .residual = &(float){(float)difference}};
    bsv_tally_add(&self->found.checked, &(bsv_problem){0},
                  self->problem.stages.sums ? index : self->items.start + index, &verdict);
}

/* Returns the size by which the rounding errors of a kept result are judged. A derivative may be 0
 * everywhere by symmetry, so it is judged by what the lattice would let it be. */
static double usual_size(const recomputer *self, int result) {
    const bsv_derivation derivation = self->problem.results[result].derivation;
    if (self->is_repeatable || (derivation != BSV_AS_GRADIENT && derivation != BSV_AS_CURVATURE))
        return self->largest[result];
    const bsv_sweep *sweep = self->problem.operands[0].sweep;
    double rate = 0;
    for (int64_t at = 0; at < (int64_t)sweep->terms * sweep->axes; at++)
        rate = fmax(rate, 2 * M_PI * fabs(sweep->lattice[at]));
    return fmax(self->largest[result],
                rate * (derivation == BSV_AS_GRADIENT ? self->largest[0] : rate));
}

static bsv_leeway leeway_of(const recomputer *self) {
    const bsv_summation *summation = &self->geometry.summation;
    const bool has_sums = self->problem.stages.sums;
    const double terms = has_sums && !summation->is_mean ? (double)summation->terms : 1;
    bsv_leeway leeway = {.skips_vectors = !self->is_repeatable,
                         .has_padding = bsv_has_padding(&self->problem)};
    for (int i = 0; i < self->outcome.result_count; i++)
        if (!has_sums || self->outcome.results[i].derivation == BSV_AS_TOTAL ||
            self->outcome.results[i].source > 0) /* a count of values has no unit */
            leeway.floors[i] = self->problem.options.tolerance * terms *
                               usual_size(self, has_sums ? self->outcome.results[i].source : i);
    for (int i = 0; self->weight != 0 && i < self->outcome.result_count; i++)
        if (self->outcome.results[i].derivation != BSV_AS_EDGES)
            leeway.floors[i] += (1 + self->limit) *
                                self->on_edges[self->outcome.results[i].source] /
                                (summation->is_mean ? fabs(self->weight) : 1);
    return leeway;
}

/* Judges the item `at` of the block that starts at `first`. */
static bsv_code judge(recomputer *self, int64_t first, int64_t at, bsv_leeway leeway,
                      bsv_error *error) {
    const bsv_batch again = bsv_batch_slice(&self->outcome, &self->attempts[0].results, at, 1);
    const bool was_skipped = self->kept.status[at] == BSV_SKIPPED;
    if (was_skipped != (*again.status == BSV_SKIPPED) ||
        (self->kept.status[at] == BSV_OK && leeway.has_padding && *again.status != BSV_OK)) {
        record(self, first + at, INFINITY);
        return BSV_SUCCESS;
    }
    if (was_skipped)
        return BSV_SUCCESS;
    const void *rcond = bsv_batch_rcond(&self->outcome, &again);
    if (rcond && !self->is_repeatable)
        leeway.share = CONDITION_MARGIN * bsv_type_epsilon(self->problem.type) /
                       bsv_load_real(self->problem.type, rcond, 0);
    double difference = bsv_largest_difference(&self->outcome, &self->kept, at, &again, &leeway);
    attempt *second = &self->attempts[1];
    if (difference > self->limit && second->engine) {
        BSV_TRY(compute(self, second, first + at, 1, error));
        leeway.second = &second->results;
        difference = bsv_largest_difference(&self->outcome, &self->kept, at, &again, &leeway);
    }
    record(self, first + at, difference);
    return BSV_SUCCESS;
}

static bsv_code check_block(recomputer *self, int64_t first, bsv_error *error) {
    self->kept.count = bsv_min(self->block, self->count - first);
    BSV_TRY(bsv_read_stored_results(&self->stored, first, &self->kept, error));
    memset(self->largest, 0, sizeof self->largest);
    memset(self->on_edges, 0, sizeof self->on_edges);
    self->weight = 0;
    bool has_any = false;
    for (int64_t at = 0; at < self->kept.count; at++)
        has_any |= has_value(self, at);
    if (has_any && self->problem.stages.sums) {
        if (*self->kept.status == BSV_OK &&
            !bsv_is_consistent(&self->problem, &self->outcome, &self->kept, 0,
                               self->geometry.summation.terms)) {
            record(self, first, INFINITY);
            return BSV_SUCCESS;
        }
        has_any = self->stride > 0 && first % self->stride == 0;
        self->found.unaffordable += !has_any;
    }
    if (has_any)
        BSV_TRY(compute(self, &self->attempts[0], first, self->kept.count, error));
    const bsv_leeway leeway = leeway_of(self);
    for (int64_t at = 0; has_any && at < self->kept.count; at++)
        if (has_value(self, at))
            BSV_TRY(judge(self, first, at, leeway, error));
    return BSV_SUCCESS;
}

/* The ranks take turns, each with a block or with the sums from one that is computed to the next.
 */
static bsv_code check_share(recomputer *self, bsv_error *error) {
    const bsv_world *world = self->world;
    const int64_t turn = bsv_max(self->block, self->stride);
    bsv_progress progress = bsv_progress_start(self->count, world->rank == 0 && !self->job->quiet);
    bsv_code code = BSV_SUCCESS;
    for (int64_t first = 0; code == BSV_SUCCESS && first < self->count; first += self->block) {
        bsv_progress_update(&progress, first);
        if (first / turn % world->size == world->rank)
            code = check_block(self, first, error);
    }
    bsv_progress_end(&progress);
    return code;
}

static bsv_code run(recomputer *self, int threads, bsv_verification *verification,
                    bsv_error *error) {
    const bsv_world *world = self->world;
    BSV_TRY(bsv_world_agree(world, open_job(self, error), error));
    BSV_TRY(bsv_world_agree(world, prepare(self, threads, error), error));
    BSV_TRY(bsv_world_agree(world, check_share(self, error), error));
    *verification = (bsv_verification){.items = self->count,
                                       .tolerance = self->limit,
                                       .is_recomputed = true,
                                       .has_sums = self->problem.stages.sums};
    for (int i = 0; i < self->outcome.result_count; i++)
        verification->skips_vectors |=
            !self->is_repeatable && bsv_holds_vectors(&self->outcome.results[i]);
    bsv_verification *all = NULL;
    BSV_TRY(bsv_world_gather(world, &self->found, sizeof self->found, (void **)&all, error));
    for (int rank = 0; rank < world->size; rank++) {
        bsv_tally_merge(&verification->checked, &all[rank].checked);
        verification->unaffordable += all[rank].unaffordable;
    }
    free(all);
    return BSV_SUCCESS;
}

bsv_code bsv_recompute(const bsv_world *world, const bsv_job *job, const bsv_result_file *results,
                       int threads, bsv_verification *verification, bsv_error *error) {
    recomputer self = {world, job, .stored.file = results};
    const bsv_code code = run(&self, threads, verification, error);
    for (int i = 0; i < 2; i++)
        bsv_engine_destroy(self.attempts[i].engine);
    bsv_analysis_free(&self.analysis);
    free(self.memory);
    bsv_input_close(self.input);
    return code;
}
