#include "run/pipeline.h"

#include <errno.h>
#include <stdlib.h>

#include "api/packed.h"
#include "base/system.h"
#include "run/results.h"
#include "run/stop.h"
#include "run/writer.h"

typedef struct {
    bsv_pipeline *pipeline;
    pthread_t thread;
    void *memory, *scratch;
    bsv_batch buffers;
    bsv_summer summer; /* in a job of sums */
    bsv_buffer summer_buffer;
    double *totals;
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
    const bsv_ranges *ranges;
    bsv_box_size box;      /* the largest of a range */
    atomic_bool has_range; /* this rank has finished one */
    bsv_plan *plan;
    bsv_turns turns; /* at the plan */
    pthread_mutex_t clock_lock;
    stage_clock clocks[BSV_STAGE_COUNT];

    const bsv_assignment *assignment;
    bsv_schedule schedule;
    bsv_writer writer;
    worker workers[];
};

static void lay_out_buffers(worker *self, bsv_arena *arena) {
    const bsv_pipeline *pipeline = self->pipeline;
    const bsv_problem *problem = pipeline->problem;
    int64_t block = pipeline->budget.resources.max_items;
    if (pipeline->ranges) {
        block = pipeline->box.sums * pipeline->box.terms;
        self->buffers = bsv_box_batch_lay_out(problem, block, arena);
        self->totals = bsv_arena_take(arena, bsv_mul(pipeline->box.sums, bsv_record_width(problem)),
                                      sizeof *self->totals);
    } else {
        self->buffers = bsv_batch_lay_out(problem, block, arena);
    }
    self->scratch = bsv_arena_take(
        arena,
        bsv_max(bsv_input_scratch_bytes(pipeline->input, block), pipeline->budget.turning_bytes),
        1);
}

bsv_code bsv_pipeline_create(const bsv_input *input, const bsv_problem *problem,
                             const bsv_method *method, const bsv_budget *budget,
                             const bsv_ranges *ranges, bsv_pipeline **pipeline, bsv_error *error) {
    bsv_pipeline *self = *pipeline =
        calloc(1, sizeof *self + (size_t)budget->workers * sizeof(worker));
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    *self = (bsv_pipeline){.input = input,
                           .problem = problem,
                           .budget = *budget,
                           .ranges = ranges,
                           .turns = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER},
                           .clock_lock = PTHREAD_MUTEX_INITIALIZER};
    if (ranges)
        self->box = bsv_largest_box(problem, bsv_range_region(ranges, 0).size,
                                    ranges->geometry.summation.ends_in_terms,
                                    budget->resources.max_items, budget->sum_bytes);
    BSV_TRY(bsv_plan_for_job(&self->plan, self->problem, method, &budget->resources, error));
    for (worker *each = self->workers; each < self->workers + budget->workers; each++) {
        bsv_arena needed = {0};
        each->pipeline = self;
        lay_out_buffers(each, &needed);
        BSV_TRY(bsv_engine_allocate(self->plan->engine, needed.used, &each->memory, error));
        lay_out_buffers(each, &(bsv_arena){.base = each->memory});
        if (ranges)
            BSV_TRY(bsv_summer_reserve(&each->summer, problem, self->plan->engine, self->box,
                                       bsv_range_region(ranges, 0).size.terms, &each->summer_buffer,
                                       error));
        each->summer.turns = &self->turns;
    }
    return BSV_SUCCESS;
}

void bsv_pipeline_destroy(bsv_pipeline *pipeline) {
    if (!pipeline)
        return;
    for (int i = 0; pipeline->plan && i < pipeline->budget.workers; i++) {
        bsv_engine_free(pipeline->plan->engine, pipeline->workers[i].memory);
        bsv_buffer_free(&pipeline->workers[i].summer_buffer);
    }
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

/* What a worker has in hand. In a job of sums it is a box, and otherwise a block. */
typedef struct {
    int64_t first; /* the block's first item in the output */
    bsv_batch batch;
    bsv_box_walk walk;
    bsv_ledger_entry entry; /* of the box's range, so far */
} task;

static bsv_code read_task(worker *self, task *work) {
    const bsv_pipeline *pipeline = self->pipeline;
    if (!pipeline->ranges)
        return bsv_input_read(pipeline->input, pipeline->assignment->first_item + work->first,
                              &work->batch, self->scratch, &self->error);
    BSV_TRY(bsv_read_box(pipeline->input, &work->walk, &work->batch, self->scratch, &self->error));
    work->entry.input_hash += bsv_hash_box(pipeline->problem, &work->walk, &work->batch);
    return BSV_SUCCESS;
}

static bsv_code solve_task(worker *self, task *work) {
    bsv_pipeline *pipeline = self->pipeline;
    bsv_plan *plan = pipeline->plan;
    if (pipeline->ranges)
        return bsv_solve_box(&self->summer, plan->engine, &work->walk, &work->batch, self->totals,
                             &plan->tally, &self->error);
    pthread_mutex_lock(&pipeline->turns.engine);
    const bsv_code code = bsv_plan_run_batch(plan, &work->batch, &self->error);
    pthread_mutex_unlock(&pipeline->turns.engine);
    return code;
}

static bsv_code write_task(worker *self, task *work) {
    const bsv_pipeline *pipeline = self->pipeline;
    const bsv_box_walk *walk = &work->walk;
    if (!pipeline->ranges) {
        if (pipeline->budget.turning_bytes > 0)
            bsv_results_turn(pipeline->problem, &work->batch, self->scratch);
        return bsv_writer_put(&pipeline->writer, work->first, &work->batch, &self->error);
    }
    if (!walk->box.ends)
        return BSV_SUCCESS;
    const int64_t width = self->summer.stage.width, count = walk->box.size.sums;
    const int64_t index =
        bsv_record_index(pipeline->ranges, walk->region, walk->region.first_sum + walk->first_sum);
    work->entry.record_hash += bsv_hash_numbers(self->totals, index * width, count * width);
    return bsv_writer_put_dataset(&pipeline->writer,
                                  pipeline->ranges->first_dataset + BSV_PROGRESS_RECORDS, index,
                                  count, self->totals, &self->error);
}

static bsv_code carry_out(worker *self, task *work) {
    static bsv_code (*const stages[])(worker *, task *) = {read_task, solve_task, write_task};
    for (bsv_stage stage = BSV_READING; stage < BSV_STAGE_COUNT; stage++) {
        clock_stage(self->pipeline, stage, 1);
        const bsv_code code = stages[stage](self, work);
        clock_stage(self->pipeline, stage, -1);
        BSV_TRY(code);
    }
    return BSV_SUCCESS;
}

static bsv_code process_block(worker *self, bsv_block block) {
    const bsv_pipeline *pipeline = self->pipeline;
    task work = {block.first,
                 .batch = bsv_batch_slice(pipeline->problem, &self->buffers, 0, block.count)};
    BSV_TRY(carry_out(self, &work));
    bsv_tally_add(&self->tally, pipeline->problem, pipeline->assignment->first_item + block.first,
                  &work.batch);
    return BSV_SUCCESS;
}

/* A range can take long, so it is given up if the job is to stop. The time limit waits for one
 * range of this rank, so that every resumed run makes progress. */
static bool gives_up(const bsv_pipeline *pipeline) {
    const double deadline = pipeline->assignment->deadline;
    return bsv_stop_is_asked() || (deadline > 0 && pipeline->has_range && bsv_seconds() > deadline);
}

static bsv_code process_range(worker *self, int64_t index) {
    bsv_pipeline *pipeline = self->pipeline;
    const bsv_ranges *ranges = pipeline->ranges;
    task work = {
        .batch = self->buffers,
        .walk = {&ranges->geometry, bsv_range_region(ranges, index), .most = pipeline->box}};
    while (bsv_next_box(&work.walk)) {
        if (gives_up(pipeline))
            return BSV_SUCCESS;
        BSV_TRY(carry_out(self, &work));
        bsv_tally_box(&work.entry.tally, pipeline->problem, &work.walk, &work.batch);
    }
    double packed[BSV_LEDGER_WIDTH];
    bsv_ledger_pack(&work.entry, packed);
    BSV_TRY(bsv_writer_put_dataset(&pipeline->writer, ranges->first_dataset + BSV_PROGRESS_LEDGER,
                                   index, 1, packed, &self->error));
    BSV_TRY(bsv_writer_put_dataset(&pipeline->writer, pipeline->writer.marks, index, 1,
                                   &(uint8_t){BSV_OK}, &self->error));
    bsv_tally_merge(&self->tally, &work.entry.tally);
    pipeline->has_range = true;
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
            code = self->pipeline->ranges ? process_range(self, part.first)
                                          : process_block(self, part);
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
    const bsv_ranges *ranges = pipeline->ranges;
    pipeline->schedule = (bsv_schedule){assignment->world, assignment->pending->items,
                                        ranges ? 1 : budget->resources.max_items,
                                        assignment->deadline, .workers = budget->workers};
    pipeline->writer =
        (bsv_writer){pipeline->problem, assignment->output, &pipeline->schedule,
                     .marks = ranges ? ranges->first_dataset + BSV_PROGRESS_DONE
                                     : bsv_results_status_dataset(pipeline->problem)};
    bsv_schedule_start(&pipeline->schedule);
    bsv_code code = bsv_world_agree(
        assignment->world,
        bsv_writer_start(&pipeline->writer, assignment->gathers, budget->journal_bytes, error),
        error);
    const int started = start_workers(pipeline, &code, error);

    bsv_progress progress = bsv_progress_start(assignment->items, assignment->shows_progress);
    progress.units = assignment->pending->items;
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
