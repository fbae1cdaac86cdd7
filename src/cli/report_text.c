/* The warnings, the plan and the summary of a run, as text. */
#include <inttypes.h>
#include <stdio.h>

#include "api/engine.h"
#include "cli/report.h"
#include "core/stage_values.h"

static void print_inputs(FILE *stream, const char *label, const bsv_run *run) {
    const bsv_problem *problem = &run->problem;
    for (BSV_EACH_INPUT(i, problem)) {
        const bsv_operand_source source = bsv_input_source(run->input, i);
        fprintf(stream, "%s%s:%s%s, %s %s", label, source.file, source.path,
                source.guessed ? " (the file's only matrix)" : "", bsv_type_names[source.type],
                bsv_shape_text(&source.shape).text);
        const bsv_operand *own = &problem->operands[i];
        const bool has_order = !own->is_given || own->columns > 1;
        const bool by_columns = own->is_given ? own->column_major : problem->options.column_major;
        if (own->is_given)
            fprintf(stream, ", for --%s", bsv_stage_input_name(i));
        if (!source.pattern && has_order)
            fprintf(stream, ", %s-major", by_columns ? "column" : "row");
        if (source.column_major && has_order && run->job->input.order == BSV_ORDER_AUTO)
            fprintf(stream, " as %s writes", source.column_major);
        if (problem->operands[i].sweep)
            fprintf(stream, ", a sweep of %d terms", problem->operands[i].sweep->terms);
        if (source.pattern)
            fprintf(stream, ", sparse with %d entries, counting from %d", source.pattern->count,
                    source.pattern->base);
        fputc('\n', stream);
    }
}

static void print_work(FILE *stream, const char *label, const bsv_run *run) {
    const bsv_problem solved = bsv_as_solved(&run->problem), *problem = &solved;
    fprintf(stream, "%s%s of %" PRId64 " item%s, %" PRId64 " x %" PRId64 " %s, method %s\n", label,
            problem->operation->name, bsv_run_items(run), bsv_plural(bsv_run_items(run)),
            problem->operands[0].rows, problem->operands[0].columns, bsv_type_names[problem->type],
            bsv_run_method_name(run));
}

static void print_device(FILE *stream, const char *label, const bsv_run *run) {
    const int ranks = run->ranks, threads = run->budget.resources.threads;
    fprintf(stream, "%s%s, %s; %d rank%s", label, bsv_device_name(run->placement.device),
            run->placement.reason, ranks, bsv_plural(ranks));
    if (run->placement.device == BSV_DEVICE_CPU && threads > 0)
        fprintf(stream, " of %d thread%s\n", threads, bsv_plural(threads));
    else
        fprintf(stream, ", %s\n", run->placement.devices);
}

void bsv_report_warnings(const bsv_run *run) {
    for (int i = 0; bsv_run_warning(run, i); i++)
        fprintf(stderr, "batchsolve: warning: %s\n", bsv_run_warning(run, i));
}

static void print_resumption(FILE *stream, const char *label, const bsv_run *run) {
    if (run->found == BSV_FOUND_PARTIAL)
        fprintf(stream, "%s%s, with %" PRId64 " of %" PRId64 " items pending\n", label,
                run->output.partial, run->unsolved, bsv_run_items(run));
}

void bsv_report_start(const bsv_run *run) {
    print_inputs(stderr, "batchsolve: reading ", run);
    print_device(stderr, "batchsolve: running on the ", run);
    print_resumption(stderr, "batchsolve: resuming ", run);
}

static void print_output(const bsv_run *run) {
    printf("output    %s, %s\n", run->job->output, bsv_bytes_text(bsv_run_output_bytes(run)).text);
}

static void print_sums(const bsv_run *run) {
    const bsv_summation *summation = &run->ranges.geometry.summation;
    if (!run->problem.stages.sums)
        return;
    printf("sums      %" PRId64 " %s%s of %" PRId64 " item%s", summation->sums,
           summation->is_mean ? "mean" : "sum", bsv_plural(summation->sums), summation->terms,
           bsv_plural(summation->terms));
    const bool has_failed_items = bsv_tally_failures(&run->tally) > 0;
    const char *fate = run->problem.stages.asked.skip_failed ? "failed items are left out"
                                                             : "NaN, unless --skip-failed is given";
    if (run->failed_sums > 0)
        printf("; %" PRId64 " not ok: %s", run->failed_sums,
               has_failed_items ? fate
                                : "NaN, as a sum overflows or its weights cancel or underflow");
    putchar('\n');
}

static void print_fill(const bsv_run *run) {
    const bsv_analysis *analysis = run->problem.analysis;
    if (!analysis)
        return;
    if (!bsv_has_full_column_rank(analysis))
        printf("pattern   structural rank %d, with %d columns\n", analysis->structural_rank,
               analysis->pattern->columns);
    const bool is_supernodal = bsv_is_supernodal(run->method, analysis);
    const double entries = bsv_factor_entries(analysis, is_supernodal);
    if (entries > 0)
        printf("fill      %.0f entries in an item's sparse factors, %.1f times its own%s\n",
               entries, entries / analysis->pattern->count,
               is_supernodal && analysis->ordering.is_dissected ? ", by nested dissection" : "");
}

void bsv_report_plan(const bsv_run *run) {
    const bsv_layout *layout = &run->layout;
    const int64_t block = run->budget.resources.max_items;
    print_inputs(stdout, "input     ", run);
    print_work(stdout, "job       ", run);
    print_sums(run);
    print_resumption(stdout, "resume    ", run);
    print_fill(run);
    print_device(stdout, "device    ", run);
    printf("memory    %s on the host for each rank, in blocks of %" PRId64 " item%s\n",
           bsv_bytes_text(run->budget.host_bytes).text, block, bsv_plural(block));
    if (run->placement.device == BSV_DEVICE_GPU)
        printf("          %s on the GPU, and any workspace of NVIDIA's libraries\n",
               bsv_bytes_text(bsv_engine_gpu_bytes(&run->problem, run->method, block)).text);
    print_output(run);
    for (const bsv_dataset *each = layout->datasets;
         each < layout->datasets + layout->dataset_count; each++) {
        const bsv_shape shape = bsv_dataset_shape(layout, each);
        printf("          /%s, %s %s\n", each->name, bsv_dataset_type_name(each),
               bsv_shape_text(&shape).text);
    }
    if (run->output_refusal.code != BSV_SUCCESS)
        printf("warning   a real run would be refused: %s\n", run->output_refusal.message);
}

static void print_failure(const bsv_run *run, const bsv_failure *failure, const char *cause) {
    static const char *const causes[BSV_FINAL_STATUS_COUNT] = {
        [BSV_NONFINITE] = "NaN or Inf in it, or it or its result is outside the type's range",
        [BSV_NOT_HERMITIAN] = "it differs from its conjugate transpose",
        [BSV_NOT_POSITIVE_DEFINITE] = "Cholesky's factorization met a pivot that is not positive",
        [BSV_SINGULAR] =
            "its columns are not independent, to working precision or to lstsq's --rcond",
        [BSV_NO_CONVERGENCE] = "the retry did not converge either",
        [BSV_UNDEFINED] =
            "it has a zero or negative eigenvalue that rules out this function in its type",
    };
    printf("          item %" PRId64, failure->item);
    if (run->job->files)
        printf(", in %s,", bsv_run_file_of(run, failure->item));
    printf(" is %s", bsv_status_name(failure->status));
    if (failure->status == BSV_INACCURATE)
        printf(": its residual is %.3g, and --tolerance is %.3g", failure->residual,
               run->problem.options.tolerance);
    else if (failure->status == BSV_ILL_CONDITIONED && run->problem.options.rcond == 0)
        printf(": rounding alone may change its result by 1%% or more");
    else if (failure->status == BSV_ILL_CONDITIONED)
        printf(": its rcond is below %.2g, so a result may have no right digit; %s",
               run->problem.options.rcond,
               run->problem.options.keep_ill_conditioned ? "it is kept"
                                                         : "--keep-ill-conditioned stores it");
    else if (*cause || causes[failure->status])
        printf(": %s", *cause ? cause : causes[failure->status]);
    putchar('\n');
}

void bsv_report_counts(const bsv_tally *tally) {
    printf("status    %" PRId64 " ok", tally->counts[BSV_OK]);
    for (unsigned status = BSV_OK + 1; status < BSV_FINAL_STATUS_COUNT; status++)
        if (tally->counts[status] > 0)
            printf(", %" PRId64 " %s", tally->counts[status], bsv_status_name(status));
}

void bsv_report_summary(const bsv_run *run) {
    const bsv_tally *tally = &run->tally;
    print_work(stdout, "job       ", run);
    print_device(stdout, "device    ", run);
    bsv_report_counts(tally);
    printf("; %" PRId64 " retried\n", tally->retries);
    for (int i = 0; i < tally->failure_count; i++)
        print_failure(run, &tally->failures[i], run->causes[i].text);
    if (bsv_tally_failures(tally) > tally->failure_count)
        puts(run->problem.stages.sums ? "          /status has the first failure of each sum"
                                      : "          /status has the others");
    print_sums(run);
    if (tally->rank_deficient > 0)
        printf("rank      %" PRId64 " rank-deficient, with the x of least norm%s\n",
               tally->rank_deficient, run->problem.stages.sums ? "" : "; see /rank");
    if (run->problem.options.no_check)
        puts("residual  not checked");
    else if (bsv_tally_has_results(tally, &run->problem))
        printf("residual  at most %.2g; the tolerance is %.2g\n", tally->max_residual,
               run->problem.options.tolerance);
    printf("time      %.2f s; in overlap, reading %.2f s, solving %.2f s, writing %.2f s\n",
           run->seconds, tally->seconds[BSV_READING], tally->seconds[BSV_SOLVING],
           tally->seconds[BSV_WRITING]);
    static const char *const limits[] = {
        "reading; more GPUs would not help, and a sweep or uncompressed input would",
        "solving; more GPUs or cores would help",
        "writing; more GPUs would not help, and a faster disk or fewer results would",
        "starting up; the job is too short for more GPUs to help"};
    const bsv_stage limit = bsv_run_limit(run);
    const bool is_lone = bsv_shape_count(bsv_input_batch_shape(run->input)) == 1;
    printf("limit     %s\n", limit == BSV_SOLVING && is_lone
                                 ? "solving; one item takes one GPU or core, so more would not help"
                                 : limits[limit]);
    if (*run->write_reason.text)
        printf("write     gathered on rank 0, as %s\n", run->write_reason.text);
    if (bsv_run_pending_items(run) > 0)
        printf("stopped   with %" PRId64 " items pending in %s; --resume solves them\n",
               bsv_run_pending_items(run), run->output.partial);
    else
        print_output(run);
}
