#include "run/verification.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/grouper.h"
#include "base/system.h"
#include "core/groups.h"
#include "cpu/solver.h"
#include "run/placement.h"
#include "run/progress.h"
#include "run/recomputation.h"
#include "run/shared_survey.h"

#define BLOCK_BYTES (32 * BSV_MIB)

typedef struct {
    const bsv_world *world;
    const bsv_job *job;
    const bsv_result_file *results;
    bsv_input *input;
    bsv_problem problem;
    bsv_analysis analysis;
    bsv_range items;
    const bsv_result_dataset *datasets[BSV_MAX_RESULTS]; /* NULL for those that are not checked */
    bsv_cpu_solver *solver;
    int threads;
    bsv_grouper grouper; /* for items of different sizes */
    void *memory, *scratch;
    bsv_batch buffers;
    bsv_tally tally;
} verifier;

static bsv_code match_results(verifier *self, bsv_error *error) {
    const bsv_job *job = self->job;
    const int64_t count = bsv_shape_count(bsv_input_batch_shape(self->input));
    const int64_t stored = bsv_shape_count(bsv_result_file_batch(self->results));
    self->items = job->items;
    if (!bsv_range_resolve(&self->items, count) || self->items.stop - self->items.start != stored)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has %" PRId64 " items, which does not go with the %" PRId64 " of %s",
                        job->input.file, count, stored, job->output);
    for (int i = 0; i < self->problem.result_count; i++) {
        const bsv_result *result = &self->problem.results[i];
        const bsv_result_dataset *found = bsv_result_file_find(self->results, result->name);
        if (!found || bsv_shape_count(&found->item) != bsv_shape_count(&result->shape))
            return BSV_FAIL(error, BSV_INVALID,
                            "%s has no /%s with items of shape %s, as %s calls for", job->output,
                            result->name, bsv_shape_text(&result->shape).text, job->input.file);
        self->datasets[i] = result->type == BSV_INT32 ? NULL : found;
    }
    return BSV_SUCCESS;
}

/* A residual needs the whole results of each item. */
static bool is_recomputed(const verifier *self) {
    return self->problem.stages.keeps || self->problem.stages.sums;
}

static bsv_code prepare(verifier *self, int threads, bsv_error *error) {
    const bsv_job *job = self->job;
    bsv_input_request request = job->input;
    bsv_options options = job->solver.options;
    options.input_epsilon =
        bsv_type_epsilon(bsv_type_of(false, request.precision == BSV_PRECISION_DOUBLE));
    options.matrix_epsilon = options.input_epsilon;
    options.without_rcond = !bsv_result_file_find(self->results, "rcond");
    request.precision = BSV_PRECISION_DOUBLE;
    BSV_TRY(bsv_input_open(&request, job->operation, &options, &self->input, error));
    self->problem = *bsv_input_problem(self->input);
    self->problem.options.no_check = self->problem.stages.given_options.no_check = false;
    if (is_recomputed(self))
        return BSV_SUCCESS;
    BSV_TRY(match_results(self, error));
    const int64_t item_bytes =
        bsv_add(bsv_batch_bytes(&self->problem, 1), bsv_input_scratch_bytes(self->input, 1));
    const int64_t share = bsv_ceil_div(self->items.stop - self->items.start, self->world->size);
    const int64_t bytes = job->memory ? bsv_min(job->memory / 2, BLOCK_BYTES) : BLOCK_BYTES;
    const int64_t block = bsv_clamp(bytes / item_bytes, 1, share);
    bsv_arena arena = {0};
    bsv_batch_lay_out(&self->problem, block, &arena);
    BSV_TRY(bsv_allocate(arena.used, &self->memory, error));
    self->buffers = bsv_batch_lay_out(&self->problem, block, &(bsv_arena){.base = self->memory});
    const bsv_factorization factorization = bsv_factorization_of(&self->problem);
    if (self->problem.pattern && factorization != BSV_SPARSE_QR) {
        self->problem.analysis = &self->analysis;
        BSV_TRY(bsv_analyze(self->problem.pattern, factorization, &self->analysis, error));
    }
    BSV_TRY(bsv_allocate(bsv_input_scratch_bytes(self->input, block), &self->scratch, error));
    self->threads = (int)bsv_min(threads, block);
    self->grouper = (bsv_grouper){&self->problem, bytes, .checks = true};
    return bsv_cpu_solver_create(&self->problem, job->operation->verifier, self->threads,
                                 &self->solver, error);
}

/* Leaves the items that are ok to be checked, and makes the others pending. An item is wrong if it
 * is skipped and not masked, or ok and masked. */
static void compare_with_mask(const bsv_problem *problem, const bsv_batch *batch) {
    for (int64_t i = 0; i < batch->count; i++) {
        const bool is_masked = bsv_is_masked(problem, batch, i);
        if (batch->status[i] == (is_masked ? BSV_OK : BSV_SKIPPED))
            batch->status[i] = BSV_INACCURATE;
        else if (batch->status[i] != BSV_OK)
            batch->status[i] = BSV_PENDING;
    }
}

/* Gives the group the limits that its size has in the precision of the output. */
static bsv_code take_limits_of_output(verifier *self, bsv_error *error) {
    bsv_grouper *grouper = &self->grouper;
    bsv_problem whole = self->problem, group;
    whole.type = bsv_type_of(bsv_type_is_complex(whole.type),
                             self->job->input.precision == BSV_PRECISION_DOUBLE);
    BSV_TRY(bsv_define_group(&whole, &grouper->described, grouper->order[grouper->next], &group,
                             error));
    grouper->group.options.tolerance = group.options.tolerance;
    grouper->group.options.rcond = group.options.rcond;
    self->problem.options.tolerance =
        fmax(self->problem.options.tolerance, group.options.tolerance);
    return BSV_SUCCESS;
}

static bsv_code check_groups(verifier *self, const bsv_batch *batch, bsv_error *error) {
    bsv_grouper *grouper = &self->grouper;
    BSV_TRY(bsv_grouper_start(grouper, &(bsv_site){.threads = 1}, batch, error));
    BSV_TRY(bsv_grouper_pick(grouper, error));
    while (grouper->picked.count > 0) {
        BSV_TRY(take_limits_of_output(self, error));
        bsv_cpu_solver_destroy(self->solver);
        BSV_TRY(bsv_cpu_solver_create(&grouper->group, self->job->operation->verifier,
                                      self->threads, &self->solver, error));
        BSV_TRY(bsv_cpu_solve(self->solver, &grouper->picked, error));
        BSV_TRY(bsv_grouper_put_back(grouper, error));
        BSV_TRY(bsv_grouper_pick(grouper, error));
    }
    return BSV_SUCCESS;
}

static bsv_code check_block(verifier *self, int64_t first, const bsv_batch *batch,
                            bsv_error *error) {
    const bsv_problem *problem = &self->problem;
    /* The statuses are read before the results, because a job that is still running writes them
     * after the results. */
    BSV_TRY(bsv_result_file_statuses(self->results, first, batch->count, batch->status, error));
    bool has_any = false;
    for (int64_t i = 0; i < batch->count; i++) {
        has_any |= batch->status[i] == BSV_OK || batch->status[i] == BSV_SKIPPED;
        batch->residual[i] = NAN;
    }
    if (!has_any)
        return BSV_SUCCESS;
    BSV_TRY(bsv_input_read(self->input, self->items.start + first, batch, self->scratch, error));
    for (int i = 0; i < problem->result_count; i++)
        if (self->datasets[i])
            BSV_TRY(bsv_result_file_read(self->results, self->datasets[i], first, batch->count,
                                         problem->results[i].type, problem->options.column_major,
                                         batch->results[i], error));
    compare_with_mask(problem, batch);
    BSV_TRY(bsv_has_padding(problem) ? check_groups(self, batch, error)
                                     : bsv_cpu_solve(self->solver, batch, error));
    bsv_tally_add(&self->tally, problem, self->items.start + first, batch);
    return BSV_SUCCESS;
}

static bsv_code check_share(verifier *self, bsv_error *error) {
    const int64_t count = self->items.stop - self->items.start, block = self->buffers.count;
    bsv_progress progress = bsv_progress_start(count, self->world->rank == 0 && !self->job->quiet);
    bsv_code code = BSV_SUCCESS;
    for (int64_t first = self->world->rank * block; code == BSV_SUCCESS && first < count;
         first += self->world->size * block) {
        const bsv_batch batch =
            bsv_batch_slice(&self->problem, &self->buffers, 0, bsv_min(block, count - first));
        bsv_progress_update(&progress, first);
        code = check_block(self, first, &batch, error);
    }
    bsv_progress_end(&progress);
    return code;
}

static bsv_code run(verifier *self, bsv_verification *verification, bsv_error *error) {
    const bsv_world *world = self->world;
    bsv_placement placement;
    BSV_TRY(bsv_place(world, self->job, &(bsv_device_wish){.device = BSV_DEVICE_CPU}, &placement,
                      error));
    BSV_TRY(bsv_world_agree(world, prepare(self, placement.threads, error), error));
    if (is_recomputed(self))
        return bsv_recompute(world, self->job, self->results, placement.threads, verification,
                             error);
    BSV_TRY(bsv_world_agree(world, check_share(self, error), error));
    *verification = (bsv_verification){.items = self->items.stop - self->items.start,
                                       .tolerance = self->problem.options.tolerance};
    return bsv_tally_gather(world, &self->tally, &verification->checked, error);
}

bsv_code bsv_verify(const bsv_world *world, const bsv_job *job, const bsv_result_file *results,
                    bsv_verification *verification, bsv_error *error) {
    bsv_job surveyed = *job;
    bsv_campaign campaign = {0};
    verifier self = {world, &surveyed, .results = results};
    bsv_code code = BSV_SUCCESS;
    if (job->files && !job->input.campaign)
        code = bsv_share_survey(world, job, &job->solver.options, NULL, &surveyed.input, &campaign,
                                error);
    if (code == BSV_SUCCESS)
        code = run(&self, verification, error);
    bsv_cpu_solver_destroy(self.solver);
    bsv_grouper_free(&self.grouper);
    bsv_analysis_free(&self.analysis);
    free(self.memory);
    free(self.scratch);
    bsv_input_close(self.input);
    bsv_campaign_free(&campaign);
    return code;
}
