#include "io/catalog.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

/* The start of a cell. Its name and any text follow, each with a NUL. */
typedef struct {
    int64_t row;
    union {
        int64_t integer;
        double real;
    };
    int32_t has_text, is_integer;
} head;

static bsv_code add_bytes(bsv_catalog *catalog, const void *data, int64_t bytes, bsv_error *error) {
    if (catalog->bytes + bytes > catalog->capacity) {
        const int64_t capacity = (catalog->bytes + bytes) / 2 * 3 + 2;
        char *longer = realloc(catalog->cells, (size_t)capacity);
        if (!longer)
            return BSV_OUT_OF_MEMORY(error);
        catalog->cells = longer;
        catalog->capacity = capacity;
    }
    memcpy(catalog->cells + catalog->bytes, data, (size_t)bytes);
    catalog->bytes += bytes;
    return BSV_SUCCESS;
}

bsv_code bsv_catalog_put(bsv_catalog *catalog, int64_t row, const bsv_attribute *value,
                         bsv_error *error) {
    head start = {row, .integer = value->integer, value->text != NULL, value->is_integer};
    if (!value->is_integer)
        start.real = value->real;
    catalog->rows = bsv_max(catalog->rows, row + 1);
    BSV_TRY(add_bytes(catalog, &start, sizeof start, error));
    BSV_TRY(add_bytes(catalog, value->name, (int64_t)strlen(value->name) + 1, error));
    return value->text ? add_bytes(catalog, value->text, (int64_t)strlen(value->text) + 1, error)
                       : BSV_SUCCESS;
}

bool bsv_catalog_next(const bsv_catalog *catalog, bsv_cell *cell) {
    if (cell->next == catalog->bytes)
        return false;
    head start;
    memcpy(&start, catalog->cells + cell->next, sizeof start);
    const char *name = catalog->cells + cell->next + sizeof start, *end = name + strlen(name) + 1;
    cell->row = start.row;
    cell->value = (bsv_attribute){name, start.has_text ? end : NULL, .is_integer = start.is_integer,
                                  .integer = start.is_integer ? start.integer : 0,
                                  .real = start.is_integer ? (double)start.integer : start.real};
    cell->next = (start.has_text ? end + strlen(end) + 1 : end) - catalog->cells;
    return true;
}

bsv_code bsv_catalog_extend(bsv_catalog *catalog, const bsv_catalog *other, int64_t first_row,
                            bsv_error *error) {
    for (bsv_cell cell = {0}; bsv_catalog_next(other, &cell);)
        BSV_TRY(bsv_catalog_put(catalog, first_row + cell.row, &cell.value, error));
    return BSV_SUCCESS;
}

bsv_code bsv_catalog_column(const bsv_catalog *catalog, const char *name, bsv_attribute **column,
                            bsv_error *error) {
    if (!(*column = calloc((size_t)catalog->rows + 1, sizeof **column)))
        return BSV_OUT_OF_MEMORY(error);
    for (bsv_cell cell = {0}; bsv_catalog_next(catalog, &cell);)
        if (strcmp(cell.value.name, name) == 0)
            (*column)[cell.row] = cell.value;
    return BSV_SUCCESS;
}

bsv_code bsv_catalog_files(const bsv_catalog *catalog, bsv_listed_file **files, bsv_error *error) {
    if (!(*files = calloc((size_t)catalog->rows + 1, sizeof **files)))
        return BSV_OUT_OF_MEMORY(error);
    for (int64_t row = 0; row < catalog->rows; row++)
        (*files)[row].path = "";
    for (bsv_cell cell = {0}; bsv_catalog_next(catalog, &cell);) {
        bsv_listed_file *file = &(*files)[cell.row];
        const bsv_attribute *value = &cell.value;
        /* A column with an empty cell is stored as reals, with NaN there. */
        const int64_t number = value->real > 0 && value->real < 0x1p53 ? (int64_t)value->real : 0;
        if (value->text && strcmp(value->name, BSV_PATH_COLUMN) == 0)
            file->path = value->text;
        else if (strcmp(value->name, BSV_VERSION_COLUMN) == 0)
            file->version = number;
        else if (strcmp(value->name, BSV_SAMPLE_COLUMN) == 0)
            file->sample = number;
    }
    return BSV_SUCCESS;
}

static bool have_one_name(const bsv_listed_file *one, const bsv_listed_file *other) {
    return strcmp(basename(one->path), basename(other->path)) == 0;
}

bool bsv_look_alike(const bsv_listed_file *one, const bsv_listed_file *other) {
    const bool has_version = one->version != 0 && one->version == other->version;
    if (one->sample == 0 || other->sample == 0)
        return has_version && have_one_name(one, other);
    return one->sample == other->sample && (has_version || have_one_name(one, other));
}

void bsv_catalog_free(bsv_catalog *catalog) {
    free(catalog->cells);
    *catalog = (bsv_catalog){0};
}
