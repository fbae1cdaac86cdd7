/* Builds and prints the report of `inspect` on an input. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/inspection.h"
#include "io/survey.h"
#include "run/json.h"

typedef struct {
    const char *file;
    int64_t item, most_items;
    json_t *arrays;
} findings;

static json_t *empty_lines(const char *kind, const int32_t *start, int32_t count, int32_t base,
                           json_t *faults) {
    int64_t empty = 0, first = 0;
    for (int32_t i = count - 1; i >= 0; i--)
        if (start[i] == start[i + 1]) {
            empty++;
            first = i + base;
        }
    if (empty == 0)
        return faults;
    return bsv_json_append(
        faults, json_sprintf("%s %" PRId64 " is empty, of %" PRId64 " such", kind, first, empty));
}

static bsv_code add_pattern(const bsv_pattern *pattern, json_t **array, json_t **faults,
                            bsv_error *error) {
    bsv_analysis analysis;
    const bsv_code code =
        bsv_analyze(pattern, pattern->rows == pattern->columns ? BSV_SPARSE_LU : BSV_SPARSE_QR,
                    &analysis, error);
    *array = bsv_json_set(
        *array, "pattern",
        code == BSV_SUCCESS ? bsv_json_pattern(&analysis, analysis.prefers_supernodes) : NULL);
    if (pattern->rows != pattern->columns) /* only a job that uses QR counts these */
        json_object_del(json_object_get(*array, "pattern"), "factor_entries");
    *faults = empty_lines("row", pattern->row_start, pattern->rows, pattern->base, *faults);
    *faults =
        empty_lines("column", pattern->column_start, pattern->columns, pattern->base, *faults);
    if (code == BSV_SUCCESS && pattern->rows == pattern->columns &&
        !bsv_has_full_column_rank(&analysis))
        *faults =
            bsv_json_append(*faults, json_string("the pattern is singular, whatever its values"));
    bsv_analysis_free(&analysis);
    return code;
}

/* Lists the entries of a sparse item as [row, column, value], with indices that count from 0 or 1
 * as the file's do. */
static json_t *entries_json(const bsv_surveyed *found) {
    const bsv_pattern *pattern = found->pattern;
    json_t *entries = json_array();
    for (int32_t i = 0; i < pattern->rows; i++)
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            entries = bsv_json_append(
                entries,
                json_pack("[iio]", i + pattern->base, pattern->column[at] + pattern->base,
                          bsv_number_json(found->item[at], bsv_type_is_complex(found->type))));
    return entries;
}

static json_t *add_item(const findings *all, const bsv_surveyed *found, json_t *array) {
    const int64_t count = bsv_shape_count(&found->batch);
    const bool is_imported = !strcmp(found->path, "/A") || !strcmp(found->path, "/b");
    const int64_t index = count > 1 ? all->item / (count / found->batch.dims[0]) : 0;
    char *source = is_imported ? bsv_imported_source(all->file, found->path + 1, index) : NULL;
    if (source)
        array = bsv_json_set(array, "source", bsv_json_text(source));
    free(source);
    if (found->pattern)
        return bsv_json_set(array, "entries", entries_json(found));
    return bsv_json_set(array, "values",
                        bsv_numbers_json(found->item,
                                         &(bsv_shape){2, {found->rows, found->columns}},
                                         bsv_type_is_complex(found->type)));
}

static bsv_code add_array(void *context, const bsv_surveyed *found, bsv_error *error) {
    findings *all = context;
    json_t *array = json_pack("{s:o}", "path", bsv_json_text(found->path)), *faults = json_array();
    bsv_code code = BSV_SUCCESS;
    if (found->fault) {
        faults = bsv_json_append(faults, bsv_json_text(found->fault));
    } else {
        all->most_items = bsv_max(all->most_items, bsv_shape_count(&found->batch));
        json_t *properties =
            json_pack("{s:s, s:o, s:o, s:I, s:I, s:s, s:s*, s:o}", "type",
                      bsv_type_names[found->type], "shape", bsv_json_shape(&found->stored), "batch",
                      bsv_json_shape(&found->batch), "rows", (json_int_t)found->rows, "columns",
                      (json_int_t)found->columns, "order", found->by_columns ? "column" : "row",
                      "writer", found->column_major, "storage", bsv_json_text(found->storage));
        code = json_object_update(array, properties) == 0 ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
        json_decref(properties);
        if (found->ambiguity)
            faults = bsv_json_append(faults, bsv_json_text(found->ambiguity));
        if (found->may_be_unwritten)
            faults = bsv_json_append(
                faults, json_string("it shows where it was never written, and any such item is "
                                    "nonfinite unless --unwritten-as-fill is given"));
        if (found->terms)
            array = bsv_json_set(array, "terms", json_integer(found->terms));
        if (found->lacks_points)
            array = bsv_json_set(array, "needs_grid", json_true());
        if (code == BSV_SUCCESS && found->pattern)
            code = add_pattern(found->pattern, &array, &faults, error);
        if (found->item)
            array = add_item(all, found, array);
    }
    all->arrays = bsv_json_append(all->arrays, bsv_json_set(array, "faults", faults));
    return code;
}

bsv_code bsv_inspect_input(const bsv_settings *settings, int64_t item, json_t **report,
                           bsv_error *error) {
    findings all = {settings->arguments[0], item, 0, json_array()};
    bsv_survey survey = {settings->job.input, item, add_array, &all};
    survey.input.file = all.file;
    const bsv_code code = bsv_survey_file(&survey, error);
    const bool is_empty = json_array_size(all.arrays) == 0;
    *report = json_pack("{s:s, s:o, s:o}", "kind", "input", "file", bsv_json_text(all.file),
                        "arrays", all.arrays);
    BSV_TRY(code);
    if (is_empty)
        return BSV_FAIL(error, BSV_INVALID, "%s holds no array of numbers", all.file);
    if (item >= all.most_items)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has %" PRId64 " items, numbered from 0, and --item is %" PRId64,
                        all.file, all.most_items, item);
    return BSV_SUCCESS;
}

static void print_properties(const json_t *array) {
    const json_t *pattern = json_object_get(array, "pattern");
    const bsv_shape batch = bsv_json_to_shape(json_object_get(array, "batch")),
                    stored = bsv_json_to_shape(json_object_get(array, "shape"));
    const int64_t count = bsv_shape_count(&batch);
    printf("  items     %" PRId64 ", as %s, each %" PRId64 " x %" PRId64 " %s\n", count,
           bsv_shape_text(&batch).text, bsv_json_integer_at(array, "rows"),
           bsv_json_integer_at(array, "columns"), bsv_json_text_at(array, "type"));
    if (json_object_get(array, "terms"))
        printf("  sweep     of %" PRId64 " terms%s\n", bsv_json_integer_at(array, "terms"),
               json_object_get(array, "needs_grid") ? ", whose points --grid must give" : "");
    if (pattern) {
        printf("  sparse    %" PRId64 " entries, counting from %" PRId64
               "; structural rank %" PRId64,
               bsv_json_integer_at(pattern, "entries"), bsv_json_integer_at(pattern, "base"),
               bsv_json_integer_at(pattern, "structural_rank"));
        if (bsv_json_integer_at(pattern, "factor_entries") > 0)
            printf("; %" PRId64 " entries in its factors",
                   bsv_json_integer_at(pattern, "factor_entries"));
        putchar('\n');
        return;
    }
    if (json_object_get(array, "terms"))
        printf("  terms     ");
    else
        printf("  stored    as %s, ", bsv_shape_text(&stored).text);
    printf("%s; %s-major", bsv_json_text_at(array, "storage"), bsv_json_text_at(array, "order"));
    if (json_object_get(array, "writer"))
        printf("; written by %s", bsv_json_text_at(array, "writer"));
    putchar('\n');
}

void bsv_print_input_report(const json_t *report) {
    const json_t *arrays = json_object_get(report, "arrays");
    if (json_object_get(report, "files"))
        printf("%" PRId64 " files, of which %s is shown\n", bsv_json_integer_at(report, "files"),
               bsv_json_text_at(report, "file"));
    for (size_t i = 0; i < json_array_size(arrays); i++) {
        const json_t *array = json_array_get(arrays, i), *faults = json_object_get(array, "faults");
        const json_t *entries = json_object_get(array, "entries"),
                     *values = json_object_get(array, "values");
        const char *type = bsv_json_text_at(array, "type");
        puts(bsv_json_text_at(array, "path"));
        if (json_object_get(array, "type"))
            print_properties(array);
        for (size_t k = 0; k < json_array_size(faults); k++)
            printf("  fault     %s\n", json_string_value(json_array_get(faults, k)));
        if (json_object_get(array, "source"))
            printf("  source    %s\n", bsv_json_text_at(array, "source"));
        if (values)
            bsv_print_numbers(values, 2, type);
        for (size_t k = 0; k < json_array_size(entries); k++) {
            const json_t *entry = json_array_get(entries, k);
            printf("          (%lld, %lld)  ", json_integer_value(json_array_get(entry, 0)),
                   json_integer_value(json_array_get(entry, 1)));
            bsv_print_number(json_array_get(entry, 2), type);
            putchar('\n');
        }
    }
}
