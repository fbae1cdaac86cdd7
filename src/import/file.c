#include "import/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"
#include "formats/open.h"
#include "formats/text_file.h"
#include "io/convert.h"
#include "text/table_parse.h"

#define BLOCK_BYTES (16 * BSV_MIB)

static bsv_code check_fits(const char *name, int64_t bytes, bsv_error *error) {
    if (bytes > bsv_host_memory() / 2)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s needs %s of memory at once, which this machine lacks", name,
                        bsv_bytes_text(bytes).text);
    return BSV_SUCCESS;
}

void bsv_import_file_of(const char *name, char file[PATH_MAX]) {
    snprintf(file, PATH_MAX, "%s", name);
    char *colon = strrchr(file, ':');
    if (!colon || access(file, F_OK) == 0)
        return;
    *colon = '\0';
    if (access(file, F_OK) != 0)
        *colon = ':';
}

/* A file that cannot be read is left to the reader of texts, which says why. */
static bool is_container(const char *name) {
    char start[32];
    const int descriptor = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const bool is_so = bsv_is_container(start, pread(descriptor, start, sizeof start, 0));
    close(descriptor);
    return is_so;
}

static bsv_code open_text(bsv_import_file *file, bsv_role role, const bsv_import_request *request,
                          bsv_error *error) {
    bsv_document document;
    bsv_code code = bsv_read_text_file(file->name, request->memory, &document, error);
    if (code == BSV_SUCCESS &&
        bsv_table_parse(&document, role, &request->text, &file->table, error))
        code = bsv_error_prefix(error, "%s", file->name);
    free(document.text);
    file->shape =
        (bsv_shape){bsv_role_is_list(role) ? 1 : 2, {file->table.rows, file->table.columns}};
    file->type = bsv_type_of(file->table.is_complex, true);
    return code;
}

static bsv_code read_sparse(bsv_import_file *file, const bsv_pattern *pattern, bsv_error *error) {
    bsv_table *table = &file->table;
    *table = (bsv_table){pattern->rows, pattern->columns,
                         .is_complex = bsv_type_is_complex(file->type), .is_sparse = true};
    BSV_TRY(bsv_table_reserve(table, pattern->count, error));
    table->count = pattern->count;
    for (int64_t row = 0; row < pattern->rows; row++)
        for (int64_t at = pattern->row_start[row]; at < pattern->row_start[row + 1]; at++)
            table->places[at] = row * pattern->columns + pattern->column[at];
    return bsv_lone_array_read_sparse(file->array, table->values, error);
}

static bsv_code open_variable(bsv_import_file *file, const bsv_input_request *request,
                              bsv_role role, bsv_error *error) {
    bsv_lone_form form;
    BSV_TRY(
        bsv_lone_array_open(request, role == BSV_ROLE_RHS ? "b" : "A", &file->array, &form, error));
    file->shape = form.shape;
    file->type = form.type;
    if (form.pattern)
        return read_sparse(file, form.pattern, error);
    file->is_array = true;
    file->by_columns = form.by_columns;
    /* MATLAB's vectors have two axes. */
    if (file->by_columns && role != BSV_ROLE_MATRIX && file->shape.rank == 2 &&
        bsv_min(file->shape.dims[0], file->shape.dims[1]) == 1)
        file->shape = (bsv_shape){1, {bsv_shape_count(&file->shape)}};
    return BSV_SUCCESS;
}

bsv_code bsv_import_file_open(bsv_import_file *file, const char *name, bsv_role role,
                              const bsv_import_request *request, bsv_error *error) {
    *file = (bsv_import_file){.name = name};
    char path[PATH_MAX];
    bsv_import_file_of(name, path);
    if (!is_container(path))
        return open_text(file, role, request, error);
    const char *variable = strcmp(path, name) == 0 ? NULL : name + strlen(path) + 1;
    return open_variable(
        file, &(bsv_input_request){path, .operands = {variable}, .memory = request->memory}, role,
        error);
}

void bsv_import_file_close(bsv_import_file *file) {
    bsv_lone_array_close(file->array);
    bsv_table_free(&file->table);
}

static bsv_code visit_table(const bsv_import_file *file, bsv_item_visitor visit, void *context,
                            bsv_error *error) {
    const bsv_table *table = &file->table;
    if (!table->is_sparse)
        return visit(context, 0, 1, table->values, error);
    const int64_t elements = table->rows * table->columns;
    BSV_TRY(check_fits(file->name, bsv_mul(elements, 2 * sizeof(double complex)), error));
    double complex *dense = calloc((size_t)elements, sizeof *dense);
    if (!dense)
        return BSV_OUT_OF_MEMORY(error);
    for (int64_t i = 0; i < table->count; i++)
        dense[table->places[i]] += table->values[i];
    const bsv_code code = visit(context, 0, 1, dense, error);
    free(dense);
    return code;
}

bsv_code bsv_import_file_visit(const bsv_import_file *file, int batch_rank, bsv_item_visitor visit,
                               void *context, bsv_error *error) {
    if (!file->is_array)
        return visit_table(file, visit, context, error);
    if (bsv_shape_count(&file->shape) == 0)
        return BSV_SUCCESS;
    const bsv_shape item = bsv_shape_trailing(&file->shape, file->shape.rank - batch_rank);
    const int64_t elements = bsv_shape_count(&item), all = bsv_shape_count(&file->shape) / elements;
    const int64_t item_bytes = bsv_mul(elements, sizeof(double complex));
    const int64_t block = bsv_clamp(BLOCK_BYTES / item_bytes, 1, all);
    void *raw = NULL, *items = NULL;
    bsv_code code = check_fits(file->name, bsv_mul(3, item_bytes), error);
    if (code == BSV_SUCCESS)
        code = bsv_allocate(block * item_bytes, &raw, error);
    if (code == BSV_SUCCESS)
        code = bsv_allocate(block * item_bytes, &items, error);
    for (int64_t first = 0; code == BSV_SUCCESS && first < all; first += block) {
        const int64_t count = bsv_min(block, all - first);
        code = bsv_lone_array_read(file->array, first * elements, count * elements, raw, error);
        if (code != BSV_SUCCESS)
            break;
        bsv_convert(file->type, raw, BSV_COMPLEX128, items, count, elements);
        if (file->by_columns && item.rank == 2)
            bsv_reverse_axes(items, count, &item, sizeof(double complex), raw);
        code = visit(context, first, count, items, error);
    }
    free(raw);
    free(items);
    return code;
}
