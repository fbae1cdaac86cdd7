#include "run/pipeline.h"

#include <errno.h>
#include <stdlib.h>

#include "api/packed.h"
#include "base/system.h"
#include "run/results.h"
#include "run/writer.h"

typedef struct {
    bsv_pipeline *pipeline;
    pthread_t thread;
    void *memory, *scratch;
    bsv_batch buffers;
    bsv_tally tally;
    bsv_error error;
} worker;

/* Counts the time for which at least one worker is in a stage. */
typedef struct {
    int inside;
    double since, seconds;
} stage_clock;

struct bsv_pipeline {
    const bsv_input *input;
    const bsv_problem *problem;
    bsv_budget budget;
    bsv_plan *plan;
    pthread_mutex_t plan_lock, clock_lock;
    stage_clock clocks[BSV_STAGE_COUNT];

    const bsv_assignment *assignment;
    bsv_schedule schedule;
    bsv_writer writer;
    worker workers[];
};

static void lay_out_buffers(worker *self, bsv_arena *arena) {
    const bsv_pipeline *pipeline = self->pipeline;
    const int64_t block = pipeline->budget.resources.max_items;
    self->buffers = bsv_batch_lay_out(pipeline->problem, block, arena);
    self->scratch = bsv_arena_take(
        arena,
        bsv_max(bsv_input_scratch_bytes(pipeline->input, block), pipeline->budget.turning_bytes),
        1);
}

bsv_code bsv_pipeline_create(const bsv_input *input, const bsv_problem *problem,
                             const bsv_method *method, const bsv_budget *budget,
                             bsv_pipeline **pipeline, bsv_error *error) {
    bsv_pipeline *self = *pipeline =
        calloc(1, sizeof *self + (size_t)budget->workers * sizeof(worker));
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    *self = (bsv_pipeline){.input = input,
                           .problem = problem,
                           .budget = *budget,
                           .plan_lock = PTHREAD_MUTEX_INITIALIZER,
                           .clock_lock = PTHREAD_MUTEX_INITIALIZER};
    BSV_TRY(bsv_plan_for_job(&self->plan, self->problem, method, &budget->resources, error));
    for (worker *each = self->workers; each < self->workers + budget->workers; each++) {
        bsv_arena needed = {0};
        each->pipeline = self;
        lay_out_buffers(each, &needed);
        BSV_TRY(bsv_engine_allocate(self->plan->engine, needed.used, &each->memory, error));
        lay_out_buffers(each, &(bsv_arena){.base = each->memory});
    }
    return BSV_SUCCESS;
}

void bsv_pipeline_destroy(bsv_pipeline *pipeline) {
    if (!pipeline)
        return;
    for (int i = 0; pipeline->plan && i < pipeline->budget.workers; i++)
        bsv_engine_free(pipeline->plan->engine, pipeline->workers[i].memory);
    bsv_plan_destroy(pipeline->plan);
    free(pipeline);
}

/* `change` is 1 on entering the stage and -1 on leaving it. */
static void clock_stage(bsv_pipeline *pipeline, bsv_stage stage, int change) {
    stage_clock *clock = &pipeline->clocks[stage];
    pthread_mutex_lock(&pipeline->clock_lock);
    const double now = bsv_seconds();
    if (clock->inside > 0)
        clock->seconds += now - clock->since;
    clock->since = now;
    clock->inside += change;
    pthread_mutex_unlock(&pipeline->clock_lock);
}

static bsv_code run_stage(worker *self, bsv_stage stage, int64_t first, const bsv_batch *batch) {
    bsv_pipeline *pipeline = self->pipeline;
    bsv_error *error = &self->error;
    if (stage == BSV_READING)
        return bsv_input_read(pipeline->input, pipeline->assignment->first_item + first, batch,
                              self->scratch, error);
    if (stage == BSV_SOLVING) {
        pthread_mutex_lock(&pipeline->plan_lock);
        const bsv_code code = bsv_plan_run_batch(pipeline->plan, batch, error);
        pthread_mutex_unlock(&pipeline->plan_lock);
        return code;
    }
    if (pipeline->budget.turning_bytes > 0)
        bsv_results_turn(pipeline->problem, batch, self->scratch);
    return bsv_writer_put(&pipeline->writer, first, batch, error);
}

static bsv_code process(worker *self, bsv_block block) {
    bsv_pipeline *pipeline = self->pipeline;
    const bsv_batch batch = bsv_batch_slice(pipeline->problem, &self->buffers, 0, block.count);
    for (bsv_stage stage = BSV_READING; stage < BSV_STAGE_COUNT; stage++) {
        clock_stage(pipeline, stage, 1);
        const bsv_code code = run_stage(self, stage, block.first, &batch);
        clock_stage(pipeline, stage, -1);
        BSV_TRY(code);
    }
    bsv_tally_add(&self->tally, pipeline->problem, pipeline->assignment->first_item + block.first,
                  &batch);
    return BSV_SUCCESS;
}

static void *worker_main(void *argument) {
    worker *self = argument;
    bsv_schedule *schedule = &self->pipeline->schedule;
    bsv_block block = {0};
    bsv_code code = BSV_SUCCESS;
    while (code == BSV_SUCCESS && bsv_schedule_next(schedule, block.count, &block))
        for (bsv_block left = block, part; code == BSV_SUCCESS && left.count > 0;) {
            part = bsv_pending_locate(self->pipeline->assignment->pending, left);
            code = process(self, part);
            left = (bsv_block){left.first + part.count, left.count - part.count};
        }
    self->error.code = code;
    bsv_schedule_retire(schedule, code != BSV_SUCCESS);
    return NULL;
}

/* Returns how many workers started. The others are retired as failures, because rank 0 would
 * otherwise wait for them forever. */
static int start_workers(bsv_pipeline *pipeline, bsv_code *code, bsv_error *error) {
    int started = 0;
    while (*code == BSV_SUCCESS && started < pipeline->budget.workers) {
        worker *next = &pipeline->workers[started];
        errno = pthread_create(&next->thread, NULL, worker_main, next);
        if (errno)
            *code = BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot start a thread");
        else
            started++;
    }
    for (int i = started; i < pipeline->budget.workers; i++)
        bsv_schedule_retire(&pipeline->schedule, true);
    return started;
}

static bsv_code first_failure(bsv_code so_far, const bsv_error *later, bsv_error *error) {
    if (so_far != BSV_SUCCESS || later->code == BSV_SUCCESS)
        return so_far;
    *error = *later;
    return later->code;
}

bsv_code bsv_pipeline_run(bsv_pipeline *pipeline, const bsv_assignment *assignment,
                          bsv_tally *tally, bsv_error *error) {
    const bsv_budget *budget = &pipeline->budget;
    pipeline->assignment = assignment;
    pipeline->schedule =
        (bsv_schedule){assignment->world, assignment->pending->items, budget->resources.max_items,
                       assignment->deadline, .workers = budget->workers};
    pipeline->writer =
        (bsv_writer){pipeline->problem, assignment->output, .schedule = &pipeline->schedule};
    bsv_schedule_start(&pipeline->schedule);
    bsv_code code = bsv_world_agree(
        assignment->world,
        bsv_writer_start(&pipeline->writer, assignment->gathers, budget->journal_bytes, error),
        error);
    const int started = start_workers(pipeline, &code, error);

    bsv_progress progress =
        bsv_progress_start(assignment->pending->items, assignment->shows_progress);
    bsv_schedule_serve(&pipeline->schedule, &pipeline->writer.receiver, &progress);
    *tally = (bsv_tally){0};
    for (worker *each = pipeline->workers; each < pipeline->workers + started; each++) {
        pthread_join(each->thread, NULL);
        bsv_tally_merge(tally, &each->tally);
        code = first_failure(code, &each->error, error);
    }
    tally->retries = bsv_plan_retries(pipeline->plan);
    /* The writer is finished even after a failure, to keep the items that were completed. */
    bsv_error closing = {0};
    clock_stage(pipeline, BSV_WRITING, 1);
    bsv_writer_finish(&pipeline->writer, &closing);
    clock_stage(pipeline, BSV_WRITING, -1);
    code = first_failure(code, &closing, error);
    bsv_progress_end(&progress);
    for (int stage = 0; stage < BSV_STAGE_COUNT; stage++)
        tally->seconds[stage] = pipeline->clocks[stage].seconds;
    return code;
}
