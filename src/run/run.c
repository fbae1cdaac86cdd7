#include "run/run.h"

#include <inttypes.h>
#include <string.h>

#include "api/gpu.h"
#include "base/system.h"
#include "core/pattern_form.h"
#include "core/summation.h"
#include "io/matlab.h"
#include "run/diagnosis.h"
#include "run/pipeline.h"
#include "run/publication.h"
#include "run/results.h"
#include "run/resume.h"
#include "run/selection.h"
#include "run/shared_survey.h"
#include "run/size_check.h"
#include "run/sparse_work.h"

static bsv_code select_items(bsv_run *run, bsv_error *error) {
    const bsv_shape *batch = bsv_input_batch_shape(run->input);
    const int64_t count = bsv_shape_count(batch);
    run->items = run->job->items;
    if (!bsv_range_resolve(&run->items, count)) {
        const bsv_operand_source a = bsv_input_source(run->input, 0);
        return BSV_FAIL(error, BSV_INVALID,
                        "%s: %s: found %" PRId64 " item%s; --items START:STOP expects "
                        "0 <= START <= STOP <= %" PRId64,
                        a.file, a.path, count, bsv_plural(count), count);
    }
    bsv_shape of_results = run->items.given ? (bsv_shape){1, {bsv_run_items(run)}} : *batch;
    bsv_sum_geometry *geometry = &run->ranges.geometry;
    if (run->problem.stages.sums) {
        BSV_TRY(bsv_sum_geometry_of(run->input, run->items, geometry, error));
        of_results = bsv_shape_of_sums(&geometry->summation, &geometry->batch);
    }
    run->outcome = bsv_as_summed(&run->problem);
    run->layout =
        bsv_results_layout(&run->outcome, &of_results, bsv_names_matlab_file(run->job->output));
    run->labelling = (bsv_labelling){run->input, .is_flattened = run->items.given};
    run->layout.catalog = run->job->files ? &run->campaign.catalog : NULL;
    if (!run->layout.for_matlab)
        run->layout.labelling = &run->labelling;
    return BSV_SUCCESS;
}

static bsv_code check_distinct(const bsv_run *run, bsv_error *error) {
    const bsv_files *files = bsv_input_files(run->input);
    for (int64_t i = 0; i < files->count; i++)
        BSV_TRY(bsv_output_check_distinct(&run->output, files->list[i]->name, error));
    return BSV_SUCCESS;
}

/* While the sums of a job are folded, both its partial file and the new one exist. */
static bsv_code check_room(bsv_run *run, bsv_error *error) {
    int64_t bytes = bsv_layout_bytes(&run->layout);
    if (run->problem.stages.sums) {
        bsv_layout partial = run->layout;
        bsv_ranges_lay_out(&run->ranges, &run->problem, &partial);
        bytes = bsv_add(bytes, bsv_layout_bytes(&partial));
    }
    if (run->output.is_mostly_empty)
        bytes = bsv_shape_count(&run->layout.batch);
    const bsv_code code =
        bsv_output_check(&run->output, bytes, run->job->dry_run ? &run->output_refusal : error);
    return run->job->dry_run ? BSV_SUCCESS : code;
}

/* On rank 0: sets `run->pending` to all selected items, or to those that an earlier run left. New
 * ranges of sums have to wait for the budget. */
static bsv_code find_work(bsv_run *run, bsv_error *error) {
    BSV_TRY(check_distinct(run, error));
    if (bsv_output_exists(&run->output) && run->job->resume) {
        BSV_TRY(bsv_input_identify(run->input, run->items, &run->identity, error));
        BSV_TRY(bsv_resume_examine(run, error));
    }
    if (run->found != BSV_FOUND_NOTHING)
        return BSV_SUCCESS;
    BSV_TRY(bsv_refuse_permuted_axes(run->input, error));
    if (run->job->failures)
        BSV_TRY(bsv_check_can_redo(run, error));
    if (run->problem.stages.sums)
        return BSV_SUCCESS;
    if (run->job->failures)
        return bsv_select_failures(run, error);
    return bsv_pending_add(&run->pending, (bsv_block){0, bsv_run_items(run)}, error);
}

/* Collective: gives all ranks what rank 0 has found, unless that has failed with `code`. */
static bsv_code share_work(bsv_run *run, bsv_code code, bsv_error *error) {
    const bsv_world *world = run->world;
    BSV_TRY(bsv_world_agree(world, code, error));
    bsv_world_broadcast(world, &run->found, sizeof run->found);
    bsv_world_broadcast(world, &run->tally, sizeof run->tally);
    bsv_world_broadcast(world, &run->is_folded, sizeof run->is_folded);
    bsv_world_broadcast(world, &run->failed_sums, sizeof run->failed_sums);
    run->unsolved = bsv_run_pending_items(run);
    return bsv_pending_share(world, &run->pending, error);
}

/* Settles `wish` as far as the options and the problem allow. A job that leaves the device open
 * runs on the CPU if the GPU has no good method for it. */
static bsv_code narrow_device(bsv_run *run, bsv_device_wish *wish, bsv_error *error) {
    const bsv_job *job = run->job;
    const char *method = bsv_requested_method(&job->solver);
    if (job->gpus.count && wish->device == BSV_DEVICE_CPU)
        return BSV_FAIL(error, BSV_INVALID, "--gpus does not go with a job on the cpu");
    if (job->gpus.count)
        wish->device = BSV_DEVICE_GPU;
    if (wish->device != BSV_DEVICE_AUTO) {
        const char *flag = "method";
        if (job->solver.device)
            flag = "device";
        else if (job->gpus.count)
            flag = "gpus";
        bsv_append(wish->reason.text, sizeof wish->reason.text, "as --%s asks", flag);
        return bsv_method_choose(&run->problem, method, wish->device, &run->method, error);
    }
    const bool served =
        !bsv_method_choose(&run->problem, method, BSV_DEVICE_GPU, &run->method, error);
    if (served && (strcmp(method, "auto") != 0 || bsv_method_suits(run->method, &run->problem)))
        return BSV_SUCCESS;
    wish->device = BSV_DEVICE_CPU;
    bsv_append(wish->reason.text, sizeof wish->reason.text, "as %s",
               served ? "no GPU method suits this job" : error->message);
    return BSV_SUCCESS;
}

static bsv_code check_request(bsv_run *run, bsv_device_wish *wish, bsv_error *error) {
    const bsv_job *job = run->job;
    BSV_TRY(bsv_output_name(&run->output, job->output, job->force, error));
    run->output.resumable = true;
    run->output.access_model = job->revised;
    run->output.is_mostly_empty = job->failures != NULL;
    if (job->resume && job->force)
        return BSV_FAIL(error, BSV_INVALID,
                        "--resume goes on and --force starts again; give only one");
    if (job->trust_input && !job->resume)
        return BSV_FAIL(error, BSV_INVALID, "--trust-input is only for --resume and --append");
    return bsv_method_device(job->operation, bsv_requested_method(&job->solver), &wish->device,
                             error);
}

static bsv_code open_input(bsv_run *run, bsv_device_wish *wish, bsv_error *error) {
    const bsv_job *job = run->job;
    BSV_TRY(bsv_input_open(&run->request, job->operation, &run->options, &run->input, error));
    run->problem = *bsv_input_problem(run->input);
    BSV_TRY(select_items(run, error));
    if (run->problem.pattern) {
        run->problem.analysis = &run->analysis;
        BSV_TRY(bsv_analyze(run->problem.pattern, bsv_factorization_of(&run->problem),
                            &run->analysis, error));
    }
    return narrow_device(run, wish, error);
}

static bsv_code refuse_other_input(const bsv_run *run, bsv_error *error) {
    return BSV_FAIL(error, BSV_INVALID, "%s is not the file that rank 0 sees under that name",
                    run->job->input.file);
}

/* Collective: checks that all ranks have the same input. A rank whose stamp differs from rank 0's
 * has a copy on its node's local disk, or opened the file after a change. It may go on only if
 * every byte is the same. */
static bsv_code check_same_input(const bsv_run *run, bsv_error *error) {
    const bsv_world *world = run->world;
    bsv_identity first = run->identity;
    if (run->job->dry_run)
        return BSV_SUCCESS;
    bsv_world_broadcast(world, &first, sizeof first);
    const bool has_other_stamp = strcmp(first.stamp, run->identity.stamp) != 0;
    if (bsv_world_agree(world, has_other_stamp ? refuse_other_input(run, error) : BSV_SUCCESS,
                        error) == BSV_SUCCESS)
        return BSV_SUCCESS;
    uint64_t digest = 0;
    bsv_code code = BSV_SUCCESS;
    if (strcmp(first.sample, run->identity.sample) != 0)
        code = refuse_other_input(run, error);
    BSV_TRY(bsv_world_agree(world, code, error));
    if (has_other_stamp || world->rank == 0)
        code = bsv_input_digest(run->input, &digest, error);
    uint64_t first_digest = digest;
    bsv_world_broadcast(world, &first_digest, sizeof first_digest);
    if (code == BSV_SUCCESS && has_other_stamp && digest != first_digest)
        code = refuse_other_input(run, error);
    return bsv_world_agree(world, code, error);
}

static bsv_code make_budget(bsv_run *run, bsv_error *error) {
    const int64_t own_items = bsv_ceil_div(run->unsolved, run->world->size);
    return bsv_budget_make(run->job, run->input, &run->problem, run->method, &run->placement,
                           own_items, &run->budget, error);
}

/* An output records the version of cuDSS, which is known once that is loaded. */
static bsv_code load_cudss(bsv_text *versions, bsv_error *error) {
    bsv_text version = {""};
    BSV_TRY(bsv_gpu_load_cudss(&version, error));
    if (!strstr(versions->text, version.text))
        bsv_append(versions->text, sizeof versions->text, ", %s", version.text);
    return BSV_SUCCESS;
}

static bsv_code size_work(bsv_run *run, bsv_error *error) {
    BSV_TRY(bsv_method_choose_within(&run->problem, bsv_requested_method(&run->job->solver),
                                     run->placement.device, run->placement.gpu_shared_memory,
                                     &run->method, error));
    if (run->method->needs_cudss)
        BSV_TRY(load_cudss(&run->placement.gpu_versions, error));
    /* The budget is made twice: first so that nothing is factored that cannot fit, and then to
     * include the memory that the analysis has added. */
    BSV_TRY(make_budget(run, error));
    BSV_TRY(bsv_run_complete_analysis(run, error));
    BSV_TRY(make_budget(run, error));
    if (run->problem.stages.sums && run->ranges.part_terms == 0)
        bsv_ranges_choose(&run->ranges, &run->problem, run->budget.resources.max_items,
                          run->method->device == BSV_DEVICE_GPU);
    if (run->world->rank == 0 && run->found == BSV_FOUND_NOTHING)
        BSV_TRY(check_room(run, error));
    /* Identifying the input reads some items, so it waits until an item is known to fit in
     * memory. */
    return run->job->dry_run || *run->identity.sample
               ? BSV_SUCCESS
               : bsv_input_identify(run->input, run->items, &run->identity, error);
}

/* Collective: gives all ranks the ranges of rank 0, which are all pending in a new job. */
static bsv_code share_ranges(bsv_run *run, bsv_error *error) {
    bsv_world_broadcast(run->world, &run->ranges, sizeof run->ranges);
    if (run->job->failures)
        return share_work(
            run, run->world->rank == 0 ? bsv_select_failures(run, error) : BSV_SUCCESS, error);
    const bsv_block all = {0, bsv_range_count(&run->ranges)};
    return bsv_world_agree(
        run->world,
        run->found == BSV_FOUND_NOTHING ? bsv_pending_add(&run->pending, all, error) : BSV_SUCCESS,
        error);
}

bsv_code bsv_run_prepare(bsv_run *run, const bsv_world *world, const bsv_job *job, double start,
                         bsv_error *error) {
    *run = (bsv_run){.world = world, .job = job, .start = start, .ranks = world->size};
    bsv_device_wish wish = {.device = job->solver.device};
    run->request = job->input;
    run->options = job->solver.options;
    run->options.storage = bsv_storage_wish_of(job->operation, &job->solver);
    BSV_TRY(bsv_world_agree(world, check_request(run, &wish, error), error));
    if (job->resume)
        bsv_resume_recall_reading(run);
    if (job->files)
        BSV_TRY(bsv_share_survey(world, job, &run->options, &run->output, &run->request,
                                 &run->campaign, error));
    BSV_TRY(bsv_world_agree(world, open_input(run, &wish, error), error));
    BSV_TRY(bsv_run_check_sizes(run, error));
    BSV_TRY(share_work(run, world->rank == 0 ? find_work(run, error) : BSV_SUCCESS, error));
    if (run->found == BSV_FOUND_FINISHED)
        return bsv_world_agree(world, world->rank == 0 ? bsv_run_diagnose(run, error) : BSV_SUCCESS,
                               error);
    BSV_TRY(bsv_place(world, job, &wish, &run->placement, error));
    BSV_TRY(bsv_world_agree(world, size_work(run, error), error));
    if (run->problem.stages.sums)
        BSV_TRY(share_ranges(run, error));
    return check_same_input(run, error);
}

/* Collective: adds this run's tally of all ranks to that of any earlier runs. A run's time for a
 * stage is that of its slowest rank. */
static bsv_code merge_tallies(bsv_run *run, const bsv_tally *own, bsv_error *error) {
    bsv_tally total = {0};
    const bsv_code code = bsv_tally_gather(run->world, own, &total, error);
    for (int stage = 0; stage < BSV_STAGE_COUNT; stage++)
        total.seconds[stage] += run->tally.seconds[stage];
    bsv_tally_merge(&run->tally, &total);
    return code;
}

static bsv_code solve_items(bsv_run *run, bsv_pipeline *pipeline, bsv_error *error) {
    const bsv_world *world = run->world;
    const bsv_job *job = run->job;
    const bsv_assignment assignment = {world,
                                       &run->output,
                                       &run->pending,
                                       run->unsolved,
                                       run->items.start,
                                       job->time_limit > 0 ? run->start + job->time_limit : 0,
                                       run->gathers,
                                       world->rank == 0 && !job->quiet};
    bsv_tally own;
    bsv_code code = bsv_pipeline_run(pipeline, &assignment, &own, error);
    /* The other ranks close the file now, because on NFS a file that is still open elsewhere must
     * not be renamed over. Rank 0 checks that the input has not changed during the run. */
    if (world->rank != 0)
        bsv_output_close(&run->output);
    else if (code == BSV_SUCCESS)
        code = bsv_files_check(bsv_input_files(run->input), error);
    if (bsv_world_agree(world, code, error)) {
        bool is_staged = bsv_output_is_staged(&run->output);
        bsv_world_broadcast(world, &is_staged, sizeof is_staged);
        if (job->revised)
            return error->code = BSV_FAILED;
        bsv_append(error->message, sizeof error->message,
                   is_staged ? "; no item was finished, and the old %s is kept"
                             : "; the finished items are in %s, and --resume goes on from there",
                   run->output.partial);
        bsv_error unused;
        if (!is_staged && bsv_files_check(bsv_input_files(run->input), &unused))
            bsv_append(error->message, sizeof error->message,
                       ", with --trust-input if the numbers are the same");
        return error->code = BSV_FAILED;
    }
    return merge_tallies(run, &own, error);
}

bsv_code bsv_run_execute(bsv_run *run, bsv_error *error) {
    const bsv_world *world = run->world;
    const bsv_ranges *ranges = run->problem.stages.sums ? &run->ranges : NULL;
    bsv_pipeline *pipeline = NULL;
    bsv_code code = bsv_world_agree(world,
                                    bsv_pipeline_create(run->input, &run->problem, run->method,
                                                        &run->budget, ranges, &pipeline, error),
                                    error);
    if (code == BSV_SUCCESS)
        code = bsv_run_open_output(run, error);
    /* The output holds the catalog now. Only folding sums and redoing write it once more. */
    if (!ranges && !run->job->failures)
        bsv_catalog_free(&run->campaign.catalog);
    if (code == BSV_SUCCESS)
        code = solve_items(run, pipeline, error);
    if (code == BSV_SUCCESS)
        code = bsv_world_agree(
            world, world->rank == 0 ? bsv_run_conclude_output(run, error) : BSV_SUCCESS, error);
    if (world->rank == 0 && bsv_output_is_staged(&run->output))
        bsv_output_discard(&run->output);
    bsv_pipeline_destroy(pipeline);
    return code;
}

void bsv_run_close(bsv_run *run) {
    bsv_output_close(&run->output);
    bsv_record_free(&run->earlier);
    bsv_pending_free(&run->pending);
    bsv_analysis_free(&run->analysis);
    bsv_input_close(run->input);
    bsv_campaign_free(&run->campaign);
}

const char *bsv_run_warning(const bsv_run *run, int index) {
    const bsv_placement *placement = &run->placement;
    return index < placement->warning_count ? placement->warnings[index] : NULL;
}

bsv_stage bsv_run_limit(const bsv_run *run) {
    const double *seconds = run->tally.seconds;
    bsv_stage longest = BSV_READING;
    for (bsv_stage stage = BSV_SOLVING; stage < BSV_STAGE_COUNT; stage++)
        longest = seconds[stage] > seconds[longest] ? stage : longest;
    const double at_most_busy = seconds[BSV_READING] + seconds[BSV_SOLVING] + seconds[BSV_WRITING];
    return run->seconds - at_most_busy > seconds[longest] ? BSV_STAGE_COUNT : longest;
}

const char *bsv_run_file_of(const bsv_run *run, int64_t item) {
    if (!run->job->files)
        return NULL;
    const bsv_shape *batch = bsv_input_batch_shape(run->input);
    return run->job->files
        ->names[bsv_file_at(&run->campaign, item / (bsv_shape_count(batch) / batch->dims[0]))];
}
