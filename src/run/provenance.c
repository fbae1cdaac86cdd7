#include "run/provenance.h"

#include <ctype.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cpu/solver.h"
#include "io/io.h"
#include "ops/factors.h"
#include "ops/system.h"
#include "run/json.h"

static json_t *range_json(bsv_range range) {
    return json_pack("[II]", (json_int_t)range.start, (json_int_t)range.stop);
}

static json_t *own_option(const bsv_problem *problem, const char *name) {
    const bsv_options *options = &problem->options;
    if (strcmp(name, "values-only") == 0)
        return json_boolean(options->values_only);
    if (strcmp(name, "subset") == 0)
        return range_json(options->subset);
    if (strcmp(name, "b") == 0) /* it was not given, or it would be there already */
        return json_null();
    if (strcmp(name, "assume") == 0)
        return json_string(bsv_assumption_names[options->assume]);
    if (strcmp(name, "rcond") == 0)
        return options->no_check && !bsv_has_rank(problem) ? json_null()
                                                           : json_real(options->rcond);
    if (strcmp(name, "keep-ill-conditioned") == 0)
        return json_boolean(options->keep_ill_conditioned);
    if (strcmp(name, "uplo") == 0)
        return options->uplo ? json_string(bsv_uplo_names[options->uplo]) : json_null();
    return strcmp(name, "phase") == 0 ? json_string(bsv_phase_names[options->phase]) : NULL;
}

json_t *bsv_provenance_options(const bsv_run *run) {
    const bsv_problem *problem = &run->problem;
    const bsv_options *options = &problem->options;
    json_t *all =
        json_pack("{s:s, s:s, s:o, s:f, s:b}", "order", options->column_major ? "column" : "row",
                  "precision", bsv_type_is_double(problem->type) ? "double" : "single", "items",
                  run->items.given ? range_json(run->items) : json_null(), "tolerance",
                  options->tolerance, "no-check", options->no_check);
    for (int i = 0; i < problem->operand_count; i++) {
        const bsv_operand_source source = bsv_input_source(run->input, i);
        const char flag[] = {(char)tolower(*problem->operation->operand_names[i]), '\0'};
        char place[2 * PATH_MAX] = "";
        if (strcmp(source.file, run->job->input.file) != 0)
            bsv_append(place, sizeof place, "%s:", source.file);
        bsv_append(place, sizeof place, "%s", source.path);
        all = bsv_json_set(all, flag, bsv_json_text(place));
    }
    for (const char *const *name = problem->operation->own_options; *name; name++)
        if (!json_object_get(all, *name))
            all = bsv_json_set(all, *name, own_option(problem, *name));
    /* These three are left out where they are not in use. */
    if (run->job->options.uplo != BSV_UPLO_BOTH)
        all = bsv_json_set(all, "uplo", json_string(bsv_uplo_names[run->job->options.uplo]));
    if (run->request.unwritten_as_fill)
        all = bsv_json_set(all, "unwritten-as-fill", json_true());
    if (run->request.sparse_format == BSV_SPARSE_CSC)
        all = bsv_json_set(all, "sparse-format", json_string("csc"));
    return all;
}

bsv_earlier_reading bsv_provenance_reading(const bsv_record *record) {
    json_t *options = json_loads(bsv_record_text(record, "options"), 0, NULL);
    const char *precision = json_string_value(json_object_get(options, "precision"));
    /* The release that wrote short stamps always read unwritten data as the fill value. */
    const bsv_earlier_reading reading = {
        .is_recorded = json_is_object(options),
        .had_no_b = json_is_null(json_object_get(options, "b")),
        .unwritten_as_fill = json_is_true(json_object_get(options, "unwritten-as-fill")) ||
                             bsv_is_short_stamp(bsv_record_text(record, "input_stamp")),
        .is_csc = json_object_get(options, "sparse-format") != NULL,
        .is_of_first_release = bsv_is_short_stamp(bsv_record_text(record, "input_stamp")),
        .is_single = precision && strcmp(precision, "single") == 0,
        .tolerance = json_number_value(json_object_get(options, "tolerance")),
        .rcond = json_number_value(json_object_get(options, "rcond"))};
    json_decref(options);
    return reading;
}

void bsv_read_as_earlier(const bsv_earlier_reading *earlier, bsv_input_request *request) {
    if (!earlier->is_recorded)
        return;
    request->triangle_is_whole = request->bare_is_csr = true;
    request->unwritten_as_fill |= earlier->unwritten_as_fill;
    if (earlier->had_no_b && !request->operands[1])
        request->operands[1] = BSV_NO_OPERAND;
    if (earlier->is_csc && request->sparse_format == BSV_SPARSE_UNSAID)
        request->sparse_format = BSV_SPARSE_CSC;
}

void bsv_judge_as_earlier(const bsv_earlier_reading *earlier, const bsv_operation *operation,
                          bsv_options *options) {
    if (!earlier->is_recorded || !earlier->is_of_first_release)
        return;
    if (options->tolerance == 0)
        options->tolerance = earlier->tolerance;
    if (options->rcond == 0)
        options->rcond = earlier->rcond;
    if (!bsv_operation_takes(operation, "keep-ill-conditioned"))
        return;
    /* That release judged by the eps of the computation, and kept what failed. Its cholesky had no
     * rcond, and so no such item. */
    if (options->rcond == 0 && !options->no_check)
        options->rcond = earlier->is_single ? FLT_EPSILON : DBL_EPSILON;
    options->without_rcond = operation == &bsv_cholesky_operation;
    options->keep_ill_conditioned |= !options->without_rcond;
}

static const char *const stage_names[] = {"seconds_read", "seconds_solve", "seconds_write"};

void bsv_provenance_begin(bsv_run *run) {
    bsv_text way = {""};
    bsv_append(way.text, sizeof way.text, "%s %s", bsv_device_name(run->placement.device),
               run->method->name);
    char *ways = run->resumed_with.text;
    const char *last = strrchr(ways, ',');
    if (run->found == BSV_FOUND_PARTIAL && strcmp(last ? last + 2 : ways, way.text) != 0)
        bsv_append(ways, sizeof run->resumed_with, "%s%s", *ways ? ", " : "", way.text);
}

void bsv_provenance_changing(const bsv_run *run, bsv_attribute changing[BSV_CHANGING_ATTRIBUTES]) {
    *changing++ = (bsv_attribute){"run_id", .is_integer = true, .integer = run->id};
    *changing++ = (bsv_attribute){"resumed_with", run->resumed_with.text,
                                  .capacity = sizeof run->resumed_with};
    *changing++ = (bsv_attribute){"ranks", .is_integer = true, .integer = run->ranks};
    *changing++ = (bsv_attribute){"retries", .is_integer = true, .integer = run->tally.retries};
    *changing++ = (bsv_attribute){"seconds_total", .real = run->seconds};
    for (int stage = 0; stage < BSV_STAGE_COUNT; stage++)
        *changing++ = (bsv_attribute){stage_names[stage], .real = run->tally.seconds[stage]};
}

void bsv_provenance_recall(bsv_run *run) {
    const bsv_record *record = &run->earlier;
    bsv_append(run->resumed_with.text, sizeof run->resumed_with, "%s",
               bsv_record_text(record, "resumed_with"));
    run->tally.retries = (int64_t)bsv_record_number(record, "retries");
    run->seconds = bsv_record_number(record, "seconds_total");
    for (int stage = 0; stage < BSV_STAGE_COUNT; stage++)
        run->tally.seconds[stage] = bsv_record_number(record, stage_names[stage]);
    if (run->found != BSV_FOUND_FINISHED)
        return;
    bsv_placement *placement = &run->placement;
    const char *ways = run->resumed_with.text, *last = strrchr(ways, ',');
    const char *device = last ? last + 2 : (*ways ? ways : bsv_record_text(record, "device"));
    placement->device = strncmp(device, "gpu", 3) == 0 ? BSV_DEVICE_GPU : BSV_DEVICE_CPU;
    bsv_append(placement->reason, sizeof placement->reason, "as the finished output records");
    bsv_append(placement->devices, sizeof placement->devices, "%s%s", *ways ? "at first " : "",
               bsv_record_text(record, "devices"));
    run->ranks = (int)bsv_record_number(record, "ranks");
}

bsv_code bsv_provenance_make(const bsv_run *run, bsv_provenance *provenance, bsv_error *error) {
    json_t *options = bsv_provenance_options(run);
    *provenance = (bsv_provenance){.options = json_dumps(options, JSON_SORT_KEYS),
                                   .input = realpath(run->job->input.file, NULL)};
    json_decref(options);
    if (!provenance->options)
        return BSV_OUT_OF_MEMORY(error);

    const time_t now = time(NULL);
    struct tm utc;
    if (!gmtime_r(&now, &utc) ||
        !strftime(provenance->started, sizeof provenance->started, "%Y-%m-%dT%H:%M:%SZ", &utc))
        return BSV_FAIL(error, BSV_FAILED, "cannot tell the time");
    const char *gpu_versions = run->placement.gpu_versions.text;
    bsv_append(provenance->libraries, sizeof provenance->libraries, "%s; %s; %s%s%s",
               bsv_io_library_versions().text, bsv_world_library_versions().text,
               bsv_cpu_library_versions().text, *gpu_versions ? "; " : "", gpu_versions);

    const bsv_attribute opening[] = {
        {"format_version", .is_integer = true, .integer = BSV_FORMAT_VERSION},
        {"operation", .text = run->problem.operation->name},
        {"version", .text = bsv_version()},
        {"command", .text = run->job->command},
        {"input", .text = provenance->input ? provenance->input : run->job->input.file},
        {"input_stamp", .text = run->identity.stamp},
        {"input_sample", .text = run->identity.sample},
        {"forced", .is_integer = true, .integer = run->job->force},
        {"options", .text = provenance->options},
        {"method", .text = run->method->name},
        {"device", .text = bsv_device_name(run->placement.device)},
        {"devices", .text = run->placement.devices},
        {"libraries", .text = provenance->libraries},
        {"batch_rank", .is_integer = true, .integer = run->layout.batch.rank},
        {"started", .text = provenance->started},
    };
    enum { OPENING = sizeof opening / sizeof *opening };
    _Static_assert(OPENING + BSV_CHANGING_ATTRIBUTES <= BSV_MAX_ATTRIBUTES, "too many attributes");
    memcpy(provenance->attributes, opening, sizeof opening);
    bsv_provenance_changing(run, provenance->attributes + OPENING);
    provenance->count = OPENING + BSV_CHANGING_ATTRIBUTES;
    return BSV_SUCCESS;
}

void bsv_provenance_free(bsv_provenance *provenance) {
    free(provenance->options);
    free(provenance->input);
}
