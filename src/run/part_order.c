#include "run/part_order.h"

#include <inttypes.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "run/part.h"
#include "text/natural_order.h"

/* A part, which is sorted by its key. */
typedef struct {
    char *name;
    bsv_range items;
    int64_t input_items;
    char key[]; /* the path of its first file, or the ends of its range */
} entry;

static entry *entry_of(char *key) {
    return (entry *)(key - offsetof(entry, key));
}

static bsv_code make_key(const bsv_part *part, char *name, char **key, bsv_error *error) {
    char text[PATH_MAX + 32] = "";
    if (part->items.given)
        bsv_append(text, sizeof text, "%" PRId64 " %" PRId64, part->items.start, part->items.stop);
    for (bsv_cell cell = {0}; !part->items.given && bsv_catalog_next(&part->catalog, &cell);)
        if (cell.row == 0 && cell.value.text && strcmp(cell.value.name, BSV_PATH_COLUMN) == 0)
            snprintf(text, sizeof text, "%s %s", cell.value.text, name);
    entry *made = malloc(sizeof *made + strlen(text) + 1);
    if (!made)
        return BSV_OUT_OF_MEMORY(error);
    *made = (entry){name, part->items, bsv_shape_count(&part->input_batch)};
    *key = memcpy(made->key, text, strlen(text) + 1);
    return BSV_SUCCESS;
}

static bsv_code check_ranges(char **keys, int64_t count, bsv_error *error) {
    int64_t next = 0;
    for (int64_t i = 0; i <= count; i++) {
        const entry *each = entry_of(keys[bsv_min(i, count - 1)]);
        const int64_t start = i < count ? each->items.start : each->input_items;
        if (start > next)
            return BSV_FAIL(error, BSV_INVALID,
                            "there is a gap: no part has the items %" PRId64 ":%" PRId64
                            " of %" PRId64,
                            next, start, each->input_items);
        if (i < count && each->items.stop == start)
            continue;
        if (start < next)
            return BSV_FAIL(error, BSV_INVALID,
                            "there is an overlap: %s has the items %" PRId64 ":%" PRId64
                            ", and %s ends at %" PRId64,
                            each->name, each->items.start, each->items.stop,
                            entry_of(keys[bsv_max(i - 1, 0)])->name, next);
        next = each->items.stop;
    }
    return BSV_SUCCESS;
}

static bsv_code sort_keys(char **keys, int64_t count, bool keeps_order, bsv_error *error) {
    const entry *first = entry_of(keys[0]);
    for (int64_t i = 1; i < count; i++)
        if (entry_of(keys[i])->items.given != first->items.given)
            return BSV_FAIL(
                error, BSV_INVALID,
                "only one of %s and %s was made with --items; merge the ranges of each input first",
                first->name, entry_of(keys[i])->name);
    if (first->items.given || !keeps_order)
        bsv_sort_naturally(keys, count);
    return first->items.given ? check_ranges(keys, count, error) : BSV_SUCCESS;
}

bsv_code bsv_order_parts(bsv_name_list *parts, bool joins, bool keeps_order, bsv_error *error) {
    char **keys = calloc((size_t)parts->count, sizeof *keys);
    if (!keys)
        return BSV_OUT_OF_MEMORY(error);
    bsv_code code = BSV_SUCCESS;
    for (int64_t i = 0; code == BSV_SUCCESS && i < parts->count; i++) {
        bsv_part part;
        code = bsv_part_open(&part, parts->names[i], joins, error);
        if (code == BSV_SUCCESS)
            code = make_key(&part, parts->names[i], &keys[i], error);
        bsv_part_close(&part);
    }
    if (code == BSV_SUCCESS)
        code = sort_keys(keys, parts->count, keeps_order, error);
    for (int64_t i = 0; i < parts->count && keys[i]; i++) {
        parts->names[i] = entry_of(keys[i])->name;
        free(entry_of(keys[i]));
    }
    free(keys);
    return code;
}

static int compare_integers(int64_t one, int64_t other) {
    return (one > other) - (one < other);
}

static int compare_paths(const void *left, const void *right) {
    const bsv_listed_file *one = left, *other = right;
    const int order = strcmp(one->path, other->path);
    return order ? order : compare_integers(one->version, other->version);
}

static int compare_versions(const void *left, const void *right) {
    const bsv_listed_file *one = left, *other = right;
    const int order = compare_integers(one->sample, other->sample);
    return order ? order : compare_integers(one->version, other->version);
}

static int compare_last_names(const void *left, const void *right) {
    const bsv_listed_file *one = left, *other = right;
    const int order = compare_integers(one->sample, other->sample);
    return order ? order : strcmp(basename(one->path), basename(other->path));
}

static bsv_code refuse_same_path(bsv_listed_file *files, int64_t count, bool is_trusted,
                                 bsv_error *error) {
    qsort(files, (size_t)count, sizeof *files, compare_paths);
    for (int64_t i = 1; i < count; i++) {
        const bool is_rewritten = files[i - 1].version != files[i].version;
        if (strcmp(files[i - 1].path, files[i].path) == 0 && !(is_rewritten && is_trusted))
            return BSV_FAIL(
                error, BSV_INVALID, "there is an overlap: two parts hold the results of %s%s",
                files[i].path,
                is_rewritten ? "; if it had other data each time, add --trust-input" : "");
    }
    return BSV_SUCCESS;
}

/* Files that are both still there count as two, as they would in one run. */
static bsv_code refuse_moved(bsv_listed_file *files, int64_t count,
                             int (*compare)(const void *, const void *), bsv_error *error) {
    qsort(files, (size_t)count, sizeof *files, compare);
    for (int64_t i = 1; i < count; i++)
        if (files[i - 1].part != files[i].part && bsv_look_alike(&files[i - 1], &files[i]) &&
            (access(files[i - 1].path, F_OK) != 0 || access(files[i].path, F_OK) != 0))
            return BSV_FAIL(error, BSV_INVALID,
                            "there seems to be an overlap: the parts hold the results of %s and of "
                            "%s, which look like one file that was moved or renamed; if they were "
                            "two, add --trust-input",
                            files[i - 1].path, files[i].path);
    return BSV_SUCCESS;
}

bsv_code bsv_refuse_repeated_file(const bsv_catalog *catalog, const int64_t *part_ends,
                                  bool is_trusted, bsv_error *error) {
    bsv_listed_file *files = NULL;
    BSV_TRY(bsv_catalog_files(catalog, &files, error));
    for (int64_t row = 0, part = 0; row < catalog->rows; row++) {
        while (row >= part_ends[part])
            part++;
        files[row].part = part;
    }
    bsv_code code = refuse_same_path(files, catalog->rows, is_trusted, error);
    if (code == BSV_SUCCESS && !is_trusted)
        code = refuse_moved(files, catalog->rows, compare_versions, error);
    if (code == BSV_SUCCESS && !is_trusted)
        code = refuse_moved(files, catalog->rows, compare_last_names, error);
    free(files);
    return code;
}
