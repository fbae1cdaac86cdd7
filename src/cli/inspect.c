/* `batchsolve inspect FILE`: chooses between the reports on an input and on an output, and formats
 * numbers for both. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "cli/inspection.h"
#include "cli/options.h"
#include "io/result_file.h"
#include "run/json.h"

static json_t *part_json(double part) {
    if (isfinite(part))
        return json_real(part);
    if (isnan(part))
        return json_string("nan");
    return json_string(part > 0 ? "inf" : "-inf");
}

json_t *bsv_number_json(double complex value, bool is_complex) {
    return is_complex ? json_pack("[oo]", part_json(creal(value)), part_json(cimag(value)))
                      : part_json(creal(value));
}

json_t *bsv_numbers_json(const double complex *values, const bsv_shape *shape, bool is_complex) {
    if (shape->rank == 0)
        return bsv_number_json(*values, is_complex);
    const bsv_shape inner = bsv_shape_trailing(shape, shape->rank - 1);
    json_t *list = json_array();
    for (int64_t i = 0; i < shape->dims[0]; i++)
        list = bsv_json_append(
            list, bsv_numbers_json(values + i * bsv_shape_count(&inner), &inner, is_complex));
    return list;
}

static void print_part(const json_t *part, int digits, bool is_imaginary) {
    const char *word = json_string_value(part);
    if (word)
        printf("%s%s", is_imaginary && *word != '-' ? "+" : "", word);
    else
        printf(is_imaginary ? "%+.*gi" : "%.*g", digits, json_number_value(part));
    fputs(word && is_imaginary ? "i" : "", stdout);
}

void bsv_print_number(const json_t *number, const char *type) {
    const int digits = !strcmp(type, "float32") || !strcmp(type, "complex64") ? 8 : 16;
    print_part(json_is_array(number) ? json_array_get(number, 0) : number, digits, false);
    if (json_is_array(number))
        print_part(json_array_get(number, 1), digits, true);
}

void bsv_print_numbers(const json_t *numbers, int rank, const char *type) {
    if (rank > 2) {
        for (size_t i = 0; i < json_array_size(numbers); i++) {
            printf("        [%zu]\n", i);
            bsv_print_numbers(json_array_get(numbers, i), rank - 1, type);
        }
        return;
    }
    for (size_t i = 0; i < (rank == 2 ? json_array_size(numbers) : 1); i++) {
        const json_t *row = rank == 2 ? json_array_get(numbers, i) : numbers;
        fputs("        ", stdout);
        for (size_t j = 0; j < (rank > 0 ? json_array_size(row) : 1); j++) {
            fputs("  ", stdout);
            bsv_print_number(rank > 0 ? json_array_get(row, j) : row, type);
        }
        putchar('\n');
    }
}

static bsv_code list_files(const bsv_settings *settings, bsv_error *error) {
    if (settings->json)
        return BSV_FAIL(error, BSV_INVALID,
                        "--list-files prints lines, so it does not go with --json");
    bsv_name_list files = {0};
    const bsv_code code = bsv_name_list_expand(&files, settings->arguments[0], NULL, error);
    for (int64_t i = 0; code == BSV_SUCCESS && i < files.count; i++)
        puts(files.names[i]);
    bsv_name_list_free(&files);
    return code;
}

static bsv_code inspect(const bsv_settings *settings, bsv_error *error) {
    if (settings->lists_files)
        return list_files(settings, error);
    const bool is_output =
        !settings->job.input.operands[0] && bsv_is_result_file(settings->arguments[0]);
    json_t *report = NULL;
    bsv_code code = bsv_names_many_files(settings->arguments[0])
                        ? bsv_inspect_campaign(settings, settings->item, &report, error)
                        : (is_output ? bsv_inspect_output
                                     : bsv_inspect_input)(settings, settings->item, &report, error);
    if (code == BSV_SUCCESS && !report)
        code = BSV_OUT_OF_MEMORY(error);
    if (code == BSV_SUCCESS && settings->json &&
        (json_dumpf(report, stdout, 0) != 0 || puts("") < 0))
        code = BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot print the report");
    else if (code == BSV_SUCCESS && !settings->json)
        (is_output ? bsv_print_output_report : bsv_print_input_report)(report);
    json_decref(report);
    return code;
}

static bsv_code run_inspect(bsv_invocation *invocation, bsv_error *error) {
    const bsv_world *world = invocation->world;
    return bsv_world_agree(
        world, world->rank == 0 ? inspect(&invocation->settings, error) : BSV_SUCCESS, error);
}

const bsv_command bsv_inspect_command = {
    .name = "inspect",
    .summary = "show an input as it will be read, or what an output holds",
    .arguments = "FILE",
    .argument_count = 1,
    .examples = "  batchsolve inspect in.mat\n"
                "  batchsolve inspect in.h5 --a /H --item 0\n"
                "  batchsolve inspect 'steps/*.h5'\n"
                "  batchsolve inspect out.h5.partial\n",
    .scope = BSV_FOR_INSPECT,
    .defaults = {.item = -1},
    .run = run_inspect,
};
