/* Builds and prints the report of `inspect` on an output, finished or partial. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "cli/inspection.h"
#include "io/result_file.h"
#include "run/json.h"

/* The histogram of residuals has a bin for each decade. The first bin also takes everything below
 * 1e-19, and the last everything from 1 up. */
enum {
    BINS = 21,
    LOWEST_DECADE = -20,
    LISTED_FAILURES = 1000,
    PRINTED_FAILURES = 20,
    BAR_WIDTH = 40
};

typedef struct {
    int64_t counts[BSV_PENDING + 1], bins[BINS];
    double max_residual;
    json_t *failures; /* the indices of the first few items of each failing status */
} census;

static void count_item(census *seen, int64_t item, uint8_t status, double residual) {
    const char *name = bsv_status_name(status);
    if (++seen->counts[status] <= LISTED_FAILURES && bsv_is_failure(status)) {
        json_t *list = json_incref(json_object_get(seen->failures, name));
        seen->failures = bsv_json_set(
            seen->failures, name, bsv_json_append(list ? list : json_array(), json_integer(item)));
    }
    if ((status != BSV_OK && status != BSV_ILL_CONDITIONED) || !(residual >= 0))
        return;
    seen->max_residual = fmax(seen->max_residual, residual);
    seen->bins[(int)fmin(fmax(floor(log10(residual)) - LOWEST_DECADE, 0), BINS - 1)]++;
}

static bsv_code take_census(const bsv_result_file *file, census *seen, bsv_error *error) {
    enum { STRETCH = 1 << 15 };
    const bsv_result_dataset *residuals = bsv_result_file_find(file, "residual");
    const int64_t items = bsv_shape_count(bsv_result_file_batch(file));
    uint8_t status[STRETCH];
    double residual[STRETCH];
    for (int64_t first = 0; first < items; first += STRETCH) {
        const int64_t count = bsv_min(STRETCH, items - first);
        BSV_TRY(bsv_result_file_statuses(file, first, count, status, error));
        if (residuals)
            BSV_TRY(bsv_result_file_read(file, residuals, first, count, BSV_FLOAT64, false,
                                         residual, error));
        for (int64_t i = 0; i < count; i++)
            count_item(seen, first + i, status[i], residuals ? residual[i] : NAN);
    }
    return BSV_SUCCESS;
}

static json_t *histogram_json(const census *seen) {
    int first = 0, last = BINS - 1;
    while (first < BINS && seen->bins[first] == 0)
        first++;
    while (last > first && seen->bins[last] == 0)
        last--;
    json_t *bins = json_array();
    for (int bin = first; bin <= last; bin++)
        bins = bsv_json_append(bins, json_pack("{s:f, s:I}", "from",
                                               bin ? pow(10, bin + LOWEST_DECADE) : 0, "count",
                                               (json_int_t)seen->bins[bin]));
    return bins;
}

static json_t *provenance_json(const bsv_record *record) {
    json_t *all = json_object();
    for (const bsv_attribute *each = record->attributes; each < record->attributes + record->count;
         each++) {
        char *name = bsv_valid_utf8(each->name);
        all = bsv_json_set(all, name, bsv_json_attribute(each));
        free(name);
    }
    return all;
}

/* Adds the numbers of one item to `*entry`. A matrix is listed row by row, however it is stored. */
static bsv_code add_values(const bsv_result_file *file, const bsv_result_dataset *dataset,
                           int64_t item, json_t **entry, bsv_error *error) {
    const bsv_shape shape =
        dataset->by_columns ? bsv_shape_reversed(&dataset->item) : dataset->item;
    double complex *values = NULL;
    bsv_code code =
        bsv_allocate(bsv_mul(bsv_shape_count(&shape), sizeof *values), (void **)&values, error);
    if (code == BSV_SUCCESS)
        code = bsv_result_file_read(file, dataset, item, 1, BSV_COMPLEX128, false, values, error);
    if (code == BSV_SUCCESS)
        *entry = bsv_json_set(*entry, "values",
                              bsv_numbers_json(values, &shape, bsv_type_is_complex(dataset->type)));
    free(values);
    return code;
}

static bsv_code add_datasets(const bsv_result_file *file, int64_t item, json_t **report,
                             bsv_error *error) {
    uint8_t status = BSV_PENDING;
    if (item >= 0) {
        BSV_TRY(bsv_result_file_statuses(file, item, 1, &status, error));
        *report = bsv_json_set(
            *report, "item",
            json_pack("{s:I, s:s}", "index", (json_int_t)item, "status", bsv_status_name(status)));
    }
    json_t *datasets = json_object();
    bsv_code code = BSV_SUCCESS;
    const bsv_result_dataset *each = NULL;
    for (int i = 0; code == BSV_SUCCESS && (each = bsv_result_file_dataset(file, i)); i++) {
        json_t *entry = json_pack(
            "{s:s, s:o, s:i}", "type", each->is_integer ? "integer" : bsv_type_names[each->type],
            "shape", bsv_json_shape(&each->shape), "item_axes", each->item.rank);
        if (status != BSV_PENDING && i > 0)
            code = add_values(file, each, each->is_shared ? 0 : item, &entry, error);
        datasets = bsv_json_set(datasets, each->name, entry);
    }
    *report = bsv_json_set(*report, "datasets", datasets);
    return code;
}

static bsv_code add_campaign(const bsv_result_file *file, json_t **report, bsv_error *error) {
    bsv_catalog catalog = {0};
    bsv_redone redone = {0};
    json_t *runs = bsv_json_recorded(bsv_result_file_record(file), "runs");
    if (runs)
        *report = bsv_json_set(*report, "runs", runs);
    bsv_code code = bsv_result_file_catalog(file, &catalog, error);
    if (code == BSV_SUCCESS)
        code = bsv_result_file_redone(file, &redone, error);
    if (catalog.rows > 0)
        *report = bsv_json_set(*report, "files", json_integer(catalog.rows));
    if (redone.count > 0)
        *report = bsv_json_set(*report, "redone", json_integer(redone.count));
    bsv_catalog_free(&catalog);
    bsv_redone_free(&redone);
    return code;
}

static bsv_code examine(const char *name, const bsv_result_file *file, int64_t item,
                        json_t **report, bsv_error *error) {
    const int64_t items = bsv_shape_count(bsv_result_file_batch(file));
    if (item >= items)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has %" PRId64 " items, numbered from 0, and --item is %" PRId64, name,
                        items, item);
    census seen = {.max_residual = NAN, .failures = json_object()};
    const bsv_code code = take_census(file, &seen, error);
    json_t *counts = json_object();
    for (unsigned status = 0; status <= BSV_PENDING; status++)
        if (status < BSV_FINAL_STATUS_COUNT || seen.counts[status] > 0)
            counts =
                bsv_json_set(counts, bsv_status_name(status), json_integer(seen.counts[status]));
    *report = json_pack("{s:s, s:o, s:I, s:o, s:o, s:o, s:o, s:o}", "kind", "output", "file",
                        bsv_json_text(name), "items", (json_int_t)items, "status_counts", counts,
                        "failures", seen.failures, "max_residual", bsv_json_real(seen.max_residual),
                        "residual_histogram", histogram_json(&seen), "provenance",
                        provenance_json(bsv_result_file_record(file)));
    BSV_TRY(code);
    json_t *terms = json_loads(bsv_record_text(bsv_result_file_record(file), "tally"), 0, NULL);
    if (terms)
        *report = bsv_json_set(*report, "terms", terms);
    BSV_TRY(add_campaign(file, report, error));
    return add_datasets(file, item, report, error);
}

bsv_code bsv_inspect_output(const bsv_settings *settings, int64_t item, json_t **report,
                            bsv_error *error) {
    bsv_result_file *file = NULL;
    bsv_code code = bsv_result_file_open(settings->arguments[0], &file, error);
    if (code == BSV_SUCCESS)
        code = examine(settings->arguments[0], file, item, report, error);
    bsv_result_file_close(file);
    return code;
}

static void print_statuses(const json_t *report) {
    json_t *counts = json_object_get(report, "status_counts");
    const char *label = "status";
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at)) {
        const char *name = json_object_iter_key(at);
        const json_t *items = json_object_get(json_object_get(report, "failures"), name);
        const int64_t count = json_integer_value(json_object_iter_value(at));
        if (count == 0 && !*label)
            continue;
        printf("%-10s%" PRId64 " %s", label, count, name);
        for (size_t i = 0; i < json_array_size(items) && i < PRINTED_FAILURES; i++)
            printf("%s %lld", i ? "," : ": item", json_integer_value(json_array_get(items, i)));
        if (items && count > PRINTED_FAILURES)
            puts(", ...");
        else
            puts(strcmp(name, "pending") == 0 ? "; --resume solves them" : "");
        label = "";
    }
}

/* The items of a finished job of sums have no statuses of their own, but the file has their tally.
 */
static void print_terms(const json_t *terms) {
    json_t *counts = json_object_get(terms, "status_counts");
    const json_t *failures = json_object_get(terms, "first_failures");
    printf("terms     %" PRId64 " ok", bsv_json_integer_at(counts, "ok"));
    for (unsigned status = BSV_OK + 1; status < BSV_FINAL_STATUS_COUNT; status++)
        if (bsv_json_integer_at(counts, bsv_status_name(status)) > 0)
            printf(", %" PRId64 " %s", bsv_json_integer_at(counts, bsv_status_name(status)),
                   bsv_status_name(status));
    putchar('\n');
    for (size_t i = 0; i < json_array_size(failures); i++)
        printf("          item %" PRId64 " of the input is %s\n",
               bsv_json_integer_at(json_array_get(failures, i), "item"),
               bsv_json_text_at(json_array_get(failures, i), "status"));
}

static void print_histogram(const json_t *report) {
    const json_t *bins = json_object_get(report, "residual_histogram");
    int64_t most = 1;
    for (size_t i = 0; i < json_array_size(bins); i++)
        most = bsv_max(most, bsv_json_integer_at(json_array_get(bins, i), "count"));
    if (json_array_size(bins) > 0)
        printf("residual  at most %.2g\n",
               json_number_value(json_object_get(report, "max_residual")));
    for (size_t i = 0; i < json_array_size(bins); i++) {
        const json_t *bin = json_array_get(bins, i);
        const int64_t count = bsv_json_integer_at(bin, "count");
        char bar[BAR_WIDTH + 1] = "";
        memset(bar, '#', (size_t)ceil(BAR_WIDTH * ((double)count / (double)most)));
        printf("          from %-6.0e %-*s %" PRId64 "\n",
               json_number_value(json_object_get(bin, "from")), BAR_WIDTH, bar, count);
    }
}

static void print_provenance(const json_t *provenance) {
    static const char *const shown[] = {"command",      "input",    "options", "started",
                                        "version",      "device",   "devices", "method",
                                        "resumed_with", "libraries"};
    for (size_t i = 0; i < sizeof shown / sizeof *shown; i++)
        if (*bsv_json_text_at(provenance, shown[i]))
            printf("%-9s %s\n", shown[i], bsv_json_text_at(provenance, shown[i]));
    const int64_t ranks = bsv_json_integer_at(provenance, "ranks");
    printf("run       %" PRId64 " rank%s, %.2f s, %" PRId64 " retried\n", ranks, bsv_plural(ranks),
           json_number_value(json_object_get(provenance, "seconds_total")),
           bsv_json_integer_at(provenance, "retries"));
}

/* A merge may have thousands of runs, so only the first and the last few are printed. */
static void print_campaign(const json_t *report) {
    enum { PRINTED_RUNS = 5 };
    const json_t *runs = json_object_get(report, "runs");
    if (json_object_get(report, "files"))
        printf("files     %" PRId64 ", listed in /sources\n", bsv_json_integer_at(report, "files"));
    if (json_object_get(report, "redone"))
        printf("redone    %" PRId64 ", listed in /redone\n", bsv_json_integer_at(report, "redone"));
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        if (i < PRINTED_RUNS || i + PRINTED_RUNS >= json_array_size(runs))
            printf("%-9s %s %s: %s\n", i ? "" : "runs", bsv_json_text_at(run, "started"),
                   bsv_json_text_at(run, "action"), bsv_json_text_at(run, "command"));
        else if (i == PRINTED_RUNS)
            puts("          ...");
    }
}

void bsv_print_output_report(const json_t *report) {
    const json_t *provenance = json_object_get(report, "provenance"),
                 *item = json_object_get(report, "item");
    json_t *datasets = json_object_get(report, "datasets");
    if (item)
        printf("item %" PRId64 " is %s\n", bsv_json_integer_at(item, "index"),
               bsv_json_text_at(item, "status"));
    else
        printf("job       %s of %" PRId64 " items%s\n", bsv_json_text_at(provenance, "operation"),
               bsv_json_integer_at(report, "items"),
               json_object_get(datasets, "count") ? ", each a sum over items of the input" : "");
    for (void *at = json_object_iter(datasets); at; at = json_object_iter_next(datasets, at)) {
        const json_t *dataset = json_object_iter_value(at),
                     *values = json_object_get(dataset, "values");
        const bsv_shape shape = bsv_json_to_shape(json_object_get(dataset, "shape"));
        if (!item)
            printf("          /%s, %s %s\n", json_object_iter_key(at),
                   bsv_json_text_at(dataset, "type"), bsv_shape_text(&shape).text);
        if (values) {
            printf("/%s\n", json_object_iter_key(at));
            bsv_print_numbers(values, (int)bsv_json_integer_at(dataset, "item_axes"),
                              bsv_json_text_at(dataset, "type"));
        }
    }
    if (item)
        return;
    print_statuses(report);
    if (json_object_get(report, "terms"))
        print_terms(json_object_get(report, "terms"));
    print_histogram(report);
    print_provenance(provenance);
    print_campaign(report);
}
