#include "run/provenance.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "core/pattern_form.h"
#include "cpu/solver.h"
#include "io/io.h"
#include "run/json.h"
#include "run/other_files.h"

static json_t *range_json(bsv_range range) {
    if (range.stop == BSV_TO_END)
        return json_sprintf("%lld:", (long long)range.start);
    return json_pack("[II]", (json_int_t)range.start, (json_int_t)range.stop);
}

/* The value of an option in `request`, as a JSON value that its parser takes back. */
static json_t *value_of(const bsv_option *option, const bsv_solver_request *request) {
    const void *member = (const char *)request + option->offset;
    if (option->kind == &bsv_flag_value)
        return json_boolean(*(const bool *)member);
    if (option->kind == &bsv_subset_value)
        return ((const bsv_range *)member)->stop != 0 ? range_json(*(const bsv_range *)member)
                                                      : json_null();
    if (option->kind == &bsv_integer_value)
        return json_integer(*(const int64_t *)member);
    if (option->kind->keeps_text)
        return *(const char *const *)member ? bsv_json_text(*(const char *const *)member)
                                            : json_null();
    if (option->kind == &bsv_choice_value) {
        const unsigned choice = *(const unsigned *)member;
        return choice == 0 && (option->zero_is_none || option->is_of_stage)
                   ? json_null()
                   : json_string(option->choices[choice]);
    }
    const double number = *(const double *)member;
    if (number == 0)
        return json_null();
    return json_real(number == BSV_ZERO_THRESHOLD ? 0 : number);
}

/* The [FILE:]PATH of an operand, as its flag takes it, or JSON's null if the operand is absent. */
static json_t *place_of(const bsv_run *run, int operand) {
    if (operand >= run->problem.operand_count)
        return json_null();
    const bsv_operand_source source = bsv_input_source(run->input, operand);
    char place[2 * PATH_MAX] = "";
    if (run->job->files ? !source.is_in_each_file : strcmp(source.file, run->job->input.file) != 0)
        bsv_append(place, sizeof place, "%s:", source.file);
    bsv_append(place, sizeof place, "%s", source.path);
    return bsv_json_text(place);
}

json_t *bsv_provenance_options(const bsv_run *run) {
    const bsv_problem *problem = &run->problem;
    const bsv_operation *operation = problem->operation;
    bsv_solver_request settled = {problem->options, problem->stages.asked,
                                  .order = problem->options.column_major ? BSV_ORDER_COLUMN
                                                                         : BSV_ORDER_ROW};
    if (bsv_has_padding(problem)) { /* each size has its own defaults, and its own last value */
        const bsv_options *given = &problem->stages.given_options;
        settled.options.tolerance = given->tolerance;
        settled.options.rcond = given->rcond;
        settled.options.subset = given->subset;
    }
    if (settled.options.no_check && !bsv_has_rank(problem))
        settled.options.rcond = 0; /* no condition is estimated, so it has no limit */
    json_t *all = json_pack("{s:s, s:o}", "precision",
                            bsv_type_is_double(problem->type) ? "double" : "single", "items",
                            run->items.given ? range_json(run->items) : json_null());
    for (int i = 0; i < BSV_MAX_OPERANDS && operation->operands[i].name; i++)
        all = bsv_json_set(all, operation->operands[i].option, place_of(run, i));
    for (const bsv_option *option = bsv_solver_options; option->name; option++)
        if (option->is_recorded &&
            (!option->is_own || bsv_operation_takes(operation, option->name)))
            all = bsv_json_set(all, option->name, value_of(option, &settled));
    for (const bsv_option *option = bsv_solver_options; option->name; option++) {
        json_t *value = option->is_of_stage ? value_of(option, &settled) : json_null();
        if (!json_is_null(value) && !json_is_false(value))
            all = bsv_json_set(all, option->name, value);
    }
    /* The options uplo, unwritten-as-fill, join, grid and sparse-format are recorded only if they
     * are in use. */
    if (run->job->solver.options.uplo != BSV_UPLO_BOTH)
        all = bsv_json_set(all, "uplo", json_string(bsv_uplo_names[run->job->solver.options.uplo]));
    if (run->request.unwritten_as_fill)
        all = bsv_json_set(all, "unwritten-as-fill", json_true());
    if (run->request.joins)
        all = bsv_json_set(all, "join", json_true());
    if (run->request.grid.axes > 0)
        all = bsv_json_set(all, "grid", json_string(bsv_point_grid_text(&run->request.grid).text));
    if (run->request.sparse_format == BSV_SPARSE_CSC)
        all = bsv_json_set(all, "sparse-format", json_string("csc"));
    if (bsv_chosen_sparse_method(problem))
        all = bsv_json_set(all, "method", json_string(bsv_chosen_sparse_method(problem)));
    return all;
}

bsv_earlier_reading bsv_provenance_reading(const bsv_record *record) {
    json_t *options = json_loads(bsv_record_text(record, "options"), 0, NULL);
    const char *precision = json_string_value(json_object_get(options, "precision"));
    /* The first release, known by its short stamps, always read unwritten data as the fill
     * value. */
    const bsv_earlier_reading reading = {
        .is_recorded = json_is_object(options),
        .had_no_b = json_is_null(json_object_get(options, "b")),
        .unwritten_as_fill = json_is_true(json_object_get(options, "unwritten-as-fill")) ||
                             bsv_is_short_stamp(bsv_record_text(record, "input_stamp")),
        .is_csc = json_object_get(options, "sparse-format") != NULL,
        .has_chosen_sparse = json_object_get(options, "method") != NULL,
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
    if (earlier->is_recorded && options->storage == BSV_WISH_NEITHER)
        options->storage = earlier->has_chosen_sparse ? BSV_WISH_SPARSE : BSV_WISH_DENSE;
    if (!earlier->is_recorded || !earlier->is_of_first_release)
        return;
    if (options->tolerance == 0)
        options->tolerance = earlier->tolerance;
    if (options->rcond == 0)
        options->rcond = earlier->rcond;
    if (!bsv_operation_takes(operation, "keep-ill-conditioned"))
        return;
    /* The first release used the eps of the computation as its limit, and kept the results of
     * ill-conditioned items. Its cholesky had no rcond, and so no ill-conditioned items. */
    if (options->rcond == 0 && !options->no_check)
        options->rcond = earlier->is_single ? FLT_EPSILON : DBL_EPSILON;
    options->without_rcond = strcmp(operation->name, "cholesky") == 0;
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
    const char *device = *ways ? ways : bsv_record_text(record, "device");
    if (last)
        device = last + 2;
    placement->device = strncmp(device, "gpu", 3) == 0 ? BSV_DEVICE_GPU : BSV_DEVICE_CPU;
    bsv_append(placement->reason, sizeof placement->reason, "as the finished output records");
    bsv_append(placement->devices, sizeof placement->devices, "%s%s", *ways ? "at first " : "",
               bsv_record_text(record, "devices"));
    run->ranks = (int)bsv_record_number(record, "ranks");
}

/* The options whose recorded values were not given, and so follow from the input. */
static json_t *describe_defaults(const bsv_run *run) {
    const bsv_solver_request *given = &run->job->solver;
    return json_pack("[s*s*s*s*]", run->options.subset.given ? NULL : "subset",
                     given->order == BSV_ORDER_AUTO ? "order" : NULL,
                     run->options.tolerance == 0 ? "tolerance" : NULL,
                     run->options.rcond == 0 ? "rcond" : NULL);
}

static bsv_code describe_input(const bsv_run *run, bsv_provenance *provenance, bsv_error *error) {
    bsv_catalog row = {0};
    const bsv_code code =
        run->job->files ? BSV_SUCCESS : bsv_input_describe_file(run->input, &row, error);
    provenance->input_file = bsv_json_dump(bsv_json_row(&row));
    provenance->input_batch = bsv_json_dump(bsv_json_shape(bsv_input_batch_shape(run->input)));
    provenance->defaults = bsv_json_dump(describe_defaults(run));
    provenance->other_files = bsv_json_dump(bsv_other_files_of(run->input));
    bsv_catalog_free(&row);
    BSV_TRY(code);
    return provenance->input_file && provenance->input_batch && provenance->defaults &&
                   provenance->other_files
               ? BSV_SUCCESS
               : BSV_OUT_OF_MEMORY(error);
}

bsv_code bsv_time_text(char text[BSV_TIME_BYTES], bsv_error *error) {
    const time_t now = time(NULL);
    struct tm utc;
    if (!gmtime_r(&now, &utc) || !strftime(text, BSV_TIME_BYTES, "%Y-%m-%dT%H:%M:%SZ", &utc))
        return BSV_FAIL(error, BSV_FAILED, "cannot tell the time");
    return BSV_SUCCESS;
}

bsv_code bsv_provenance_make(const bsv_run *run, bsv_provenance *provenance, bsv_error *error) {
    json_t *options = bsv_provenance_options(run);
    json_t *results = bsv_json_results(&run->layout);
    *provenance = (bsv_provenance){.options = json_dumps(options, JSON_SORT_KEYS),
                                   .results = json_dumps(results, 0),
                                   .input = realpath(run->job->input.file, NULL)};
    json_decref(options);
    json_decref(results);
    if (!provenance->options || !provenance->results)
        return BSV_OUT_OF_MEMORY(error);

    BSV_TRY(describe_input(run, provenance, error));
    BSV_TRY(bsv_time_text(provenance->started, error));
    const char *gpu_versions = run->placement.gpu_versions.text;
    bsv_append(provenance->libraries, sizeof provenance->libraries, "%s; %s; %s%s%s",
               bsv_io_library_versions().text, bsv_world_library_versions().text,
               bsv_cpu_library_versions().text, *gpu_versions ? "; " : "", gpu_versions);

    const bsv_attribute opening[] = {
        {"format_version", .is_integer = true,
         .integer = bsv_has_stages(&run->problem) || run->problem.options.b_items || run->job->files
                        ? 2
                        : 1},
        {"operation", .text = run->problem.operation->name},
        {"version", .text = bsv_version()},
        {"command", .text = run->job->command},
        {"input", .text = provenance->input ? provenance->input : run->job->input.file},
        {"input_stamp", .text = run->identity.stamp},
        {"input_sample", .text = run->identity.sample},
        {"input_file", .text = provenance->input_file},
        {"input_batch", .text = provenance->input_batch},
        {"defaults", .text = provenance->defaults},
        {"other_files", .text = provenance->other_files},
        {"forced", .is_integer = true, .integer = run->job->force},
        {"options", .text = provenance->options},
        {"results", .text = provenance->results},
        {"method", .text = run->method->name},
        {"device", .text = bsv_device_name(run->placement.device)},
        {"devices", .text = run->placement.devices},
        {"libraries", .text = provenance->libraries},
        {"batch_rank", .is_integer = true, .integer = run->layout.batch.rank},
        {"started", .text = provenance->started},
    };
    enum { OPENING = sizeof opening / sizeof *opening };
    _Static_assert(OPENING + BSV_CHANGING_ATTRIBUTES + 2 <= BSV_MAX_ATTRIBUTES,
                   "too many attributes");
    memcpy(provenance->attributes, opening, sizeof opening);
    bsv_provenance_changing(run, provenance->attributes + OPENING);
    provenance->count = OPENING + BSV_CHANGING_ATTRIBUTES;
    if (!run->problem.stages.sums)
        return BSV_SUCCESS;
    provenance->attributes[provenance->count++] =
        (bsv_attribute){"part_terms", .is_integer = true, .integer = run->ranges.part_terms};
    provenance->attributes[provenance->count++] =
        (bsv_attribute){"tile_sums", .is_integer = true, .integer = run->ranges.tile_sums};
    return BSV_SUCCESS;
}

void bsv_provenance_free(bsv_provenance *provenance) {
    free(provenance->options);
    free(provenance->results);
    free(provenance->input);
    free(provenance->input_file);
    free(provenance->input_batch);
    free(provenance->defaults);
    free(provenance->other_files);
}
