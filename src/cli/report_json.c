/* The plan and the summary of a run, as JSON. */
#include "cli/report.h"
#include "core/stage_values.h"
#include "run/census.h"
#include "run/json.h"

static json_t *inputs_json(const bsv_run *run) {
    json_t *inputs = json_object();
    for (BSV_EACH_INPUT(i, &run->problem)) {
        const bsv_operand_source source = bsv_input_source(run->input, i);
        inputs = bsv_json_set(inputs, bsv_input_name(run->problem.operation, i),
                              json_pack("{s:o, s:o, s:s, s:o}", "file", bsv_json_text(source.file),
                                        "path", bsv_json_text(source.path), "type",
                                        bsv_type_names[source.type], "shape",
                                        bsv_json_shape(&source.shape)));
    }
    return inputs;
}

static json_t *job_json(const bsv_run *run) {
    const bsv_problem *problem = &run->problem;
    const bsv_budget *budget = &run->budget;
    json_t *job = json_object();
    job = bsv_json_set(job, "operation", json_string(problem->operation->name));
    job = bsv_json_set(job, "inputs", inputs_json(run));
    json_t *warnings = json_array();
    for (int i = 0; bsv_run_warning(run, i); i++)
        warnings = bsv_json_append(warnings, bsv_json_text(bsv_run_warning(run, i)));
    job = bsv_json_set(job, "warnings", warnings);
    job = bsv_json_set(job, "order", json_string(problem->options.column_major ? "column" : "row"));
    if (problem->analysis)
        job = bsv_json_set(
            job, "pattern",
            bsv_json_pattern(problem->analysis, bsv_is_supernodal(run->method, problem->analysis)));
    job = bsv_json_set(job, "items", json_integer(bsv_run_items(run)));
    if (run->job->files)
        job = bsv_json_set(job, "files", json_integer(run->job->files->count));
    if (problem->stages.sums)
        job = bsv_json_set(job, "sums", json_integer(run->ranges.geometry.summation.sums));
    job = bsv_json_set(job, "pending", json_integer(bsv_run_pending_items(run)));
    job = bsv_json_set(job, "type", json_string(bsv_type_names[problem->type]));
    job = bsv_json_set(job, "tolerance", json_real(problem->options.tolerance));
    job = bsv_json_set(job, "method", json_string(bsv_run_method_name(run)));
    job = bsv_json_set(job, "device", json_string(bsv_device_name(run->placement.device)));
    job = bsv_json_set(job, "device_reason", bsv_json_text(run->placement.reason));
    job = bsv_json_set(job, "devices", bsv_json_text(run->placement.devices));
    job = bsv_json_set(job, "ranks", json_integer(run->ranks));
    job = bsv_json_set(job, "threads", json_integer(budget->resources.threads));
    job = bsv_json_set(job, "block_items", json_integer(budget->resources.max_items));
    job = bsv_json_set(job, "host_bytes", json_integer(budget->host_bytes));
    job = bsv_json_set(job, "output", bsv_json_text(run->job->output));
    job = bsv_json_set(job, "output_bytes", json_integer(bsv_run_output_bytes(run)));
    return bsv_json_set(job, "datasets", bsv_json_datasets(&run->layout));
}

json_t *bsv_plan_json(const bsv_run *run) {
    const bsv_error *refusal = &run->output_refusal;
    return bsv_json_set(bsv_json_set(job_json(run), "dry_run", json_true()), "refusal",
                        refusal->code ? bsv_json_text(refusal->message) : json_null());
}

json_t *bsv_summary_json(const bsv_run *run) {
    const bsv_tally *tally = &run->tally;
    json_t *counts = bsv_json_counts(tally), *failures = json_array(), *summary = job_json(run);
    for (int i = 0; i < tally->failure_count; i++) {
        const bsv_failure *failure = &tally->failures[i];
        const char *file = bsv_run_file_of(run, failure->item);
        const char *cause = *run->causes[i].text ? run->causes[i].text : NULL;
        failures = bsv_json_append(
            failures, json_pack("{s:I, s:s, s:s*, s:o*}", "item", (json_int_t)failure->item,
                                "status", bsv_status_name(failure->status), "cause", cause, "file",
                                file ? bsv_json_text(file) : NULL));
    }
    const bool measured =
        !run->problem.options.no_check && bsv_tally_has_results(tally, &run->problem);
    if (bsv_run_pending_items(run) > 0)
        counts = bsv_json_set(counts, bsv_status_name(BSV_PENDING),
                              json_integer(bsv_run_pending_items(run)));
    summary =
        bsv_json_set(summary, "solved", json_integer(run->unsolved - bsv_run_pending_items(run)));
    summary = bsv_json_set(summary, "write", json_string(run->gathers ? "gather" : "direct"));
    summary = bsv_json_set(
        summary, "limit",
        json_string((const char *[]){"read", "solve", "write", "start"}[bsv_run_limit(run)]));
    summary = bsv_json_set(summary, "status_counts", counts);
    summary = bsv_json_set(summary, "first_failures", failures);
    if (run->is_folded)
        summary = bsv_json_set(summary, "failed_sums", json_integer(run->failed_sums));
    if (bsv_has_rank(&run->problem))
        summary = bsv_json_set(summary, "rank_deficient", json_integer(tally->rank_deficient));
    summary = bsv_json_set(summary, "retries", json_integer(tally->retries));
    summary = bsv_json_set(summary, "max_residual",
                           measured ? bsv_json_real(tally->max_residual) : json_null());
    return bsv_json_set(summary, "seconds",
                        json_pack("{s:f, s:f, s:f, s:f}", "total", run->seconds, "read",
                                  tally->seconds[BSV_READING], "solve", tally->seconds[BSV_SOLVING],
                                  "write", tally->seconds[BSV_WRITING]));
}
