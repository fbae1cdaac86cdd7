#include "import/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "io/binary_numbers.h"
#include "io/foreign.h"
#include "io/posix.h"
#include "text/table_parse.h"

#define BLOCK_BYTES (16 * BSV_MIB)

/* O_NONBLOCK, because opening a pipe would wait for its writer. */
static bsv_code open_regular(const char *name, int *descriptor, int64_t *bytes, bsv_error *error) {
    struct stat status;
    *descriptor = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (*descriptor < 0 || fstat(*descriptor, &status) != 0)
        return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot open %s", name);
    *bytes = status.st_size;
    return S_ISREG(status.st_mode)
               ? BSV_SUCCESS
               : BSV_FAIL(error, BSV_INVALID, "%s is %s; expected a file", name,
                          S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
}

static bsv_code check_fits(const char *name, int64_t bytes, bsv_error *error) {
    if (bytes > bsv_host_memory() / 2)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s needs %s of memory at once, which this machine lacks", name,
                        bsv_bytes_text(bytes).text);
    return BSV_SUCCESS;
}

static bsv_code read_document(const char *name, int descriptor, int64_t bytes,
                              bsv_document *document, bsv_error *error) {
    BSV_TRY(check_fits(name, bytes, error));
    if (!(document->text = malloc((size_t)bytes + 1)))
        return BSV_OUT_OF_MEMORY(error);
    if (!bsv_read_at(descriptor, document->text, bytes, 0))
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read %s", name);
    return bsv_document_decode(document->text, bytes, document, error)
               ? bsv_error_prefix(error, "%s", name)
               : BSV_SUCCESS;
}

bsv_code bsv_import_read_document(const char *name, bsv_document *document, bsv_error *error) {
    int descriptor = -1;
    int64_t bytes = 0;
    *document = (bsv_document){0};
    bsv_code code = open_regular(name, &descriptor, &bytes, error);
    if (code == BSV_SUCCESS)
        code = read_document(name, descriptor, bytes, document, error);
    if (descriptor >= 0)
        close(descriptor);
    return code;
}

static bsv_code refuse_other_formats(const char *name, const char *start, int64_t length,
                                     bsv_error *error) {
    const char *format = bsv_foreign_format(start, length);
    if (strstr(start, "\x89HDF") == start)
        format = "HDF5, which the operations read as it is";
    if (strstr(start, "MATLAB 7.3 MAT-file") == start)
        format = "from MATLAB; the operations read v7.3 files as they are";
    return format ? BSV_FAIL(error, BSV_INVALID, "%s is %s", name, format) : BSV_SUCCESS;
}

static bsv_code read_npy_header(bsv_import_file *file, const char *start, int64_t length,
                                int64_t bytes, bsv_error *error) {
    int64_t offset = 0;
    BSV_TRY(bsv_npy_find_data(start, length, bytes, &offset, error));
    char *header = calloc((size_t)offset + 1, 1);
    if (!header)
        return BSV_OUT_OF_MEMORY(error);
    const bsv_code code = bsv_read_at(file->descriptor, header, offset, 0)
                              ? bsv_npy_parse(header, offset, bytes, &file->npy, error)
                              : BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read it");
    free(header);
    file->shape = file->npy.shape;
    file->type = file->npy.type;
    return code;
}

bsv_code bsv_import_file_open(bsv_import_file *file, const char *name, bsv_role role,
                              const bsv_text_options *text, bsv_error *error) {
    *file = (bsv_import_file){.name = name, .descriptor = -1};
    int64_t bytes = 0;
    BSV_TRY(open_regular(name, &file->descriptor, &bytes, error));
    char start[BSV_TELLING_BYTES + 1] = "";
    const int64_t length = bsv_min(bytes, BSV_TELLING_BYTES);
    if (!bsv_read_at(file->descriptor, start, length, 0))
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read %s", name);
    file->is_npy = bsv_is_npy(start, length);
    if (file->is_npy)
        return read_npy_header(file, start, length, bytes, error)
                   ? bsv_error_prefix(error, "%s", name)
                   : BSV_SUCCESS;
    BSV_TRY(refuse_other_formats(name, start, length, error));
    bsv_document document = {0};
    bsv_code code = read_document(name, file->descriptor, bytes, &document, error);
    if (code == BSV_SUCCESS && bsv_table_parse(&document, role, text, &file->table, error))
        code = bsv_error_prefix(error, "%s", name);
    free(document.text);
    file->shape =
        (bsv_shape){bsv_role_is_list(role) ? 1 : 2, {file->table.rows, file->table.columns}};
    file->type = bsv_type_of(file->table.is_complex, true);
    return code;
}

void bsv_import_file_close(bsv_import_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
    bsv_table_free(&file->table);
}

static bsv_code visit_table(const bsv_import_file *file, bsv_item_visitor visit, void *context,
                            bsv_error *error) {
    const bsv_table *table = &file->table;
    if (!table->is_sparse)
        return visit(context, 0, 1, 1, table->values, error);
    const int64_t elements = table->rows * table->columns;
    BSV_TRY(check_fits(file->name, bsv_mul(elements, 2 * sizeof(double complex)), error));
    double complex *dense = calloc((size_t)elements, sizeof *dense);
    if (!dense)
        return BSV_OUT_OF_MEMORY(error);
    for (int64_t i = 0; i < table->count; i++)
        dense[table->places[i]] += table->values[i];
    const bsv_code code = visit(context, 0, 1, 1, dense, error);
    free(dense);
    return code;
}

/* Converts a flat index in Fortran's order, where the first axis is fastest, to C's order. */
static int64_t from_fortran(const int64_t *dims, int rank, int64_t index) {
    int64_t reversed = 0;
    for (int axis = 0; axis < rank; index /= dims[axis++])
        reversed = reversed * dims[axis] + index % dims[axis];
    return reversed;
}

/* Returns one number from the doubles that bsv_binary_to_doubles has made. NumPy's True is any byte
 * but 0. */
static double complex npy_value(const bsv_npy *npy, const double *parts, int64_t index) {
    if (npy->kind == 'c')
        return bsv_complex(parts[2 * index], parts[2 * index + 1]);
    return npy->kind == 'b' ? parts[index] != 0 : parts[index];
}

/* Reads `count` items of a .npy file into `items`, with `raw` as scratch. In Fortran's order an
 * item is not contiguous. Instead, the values of one element lie together for items that are
 * neighbours along the first axis, so each element takes a read of its own. */
static bsv_code read_items(const bsv_import_file *file, int batch_rank, int64_t first,
                           int64_t count, void *raw, double complex *items, bsv_error *error) {
    const bsv_npy *npy = &file->npy;
    const bsv_shape batch = bsv_shape_leading(&file->shape, batch_rank);
    const int64_t all = bsv_shape_count(&batch), elements = bsv_shape_count(&file->shape) / all;
    const bool is_whole = !npy->is_fortran || count == all;
    for (int64_t part = 0; part < (is_whole ? 1 : elements); part++)
        if (!bsv_read_at(file->descriptor, (char *)raw + part * count * npy->size,
                         count * (is_whole ? elements : 1) * npy->size,
                         npy->offset +
                             (is_whole ? first * elements : part * all + first) * npy->size))
            return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read %s", file->name);
    const int parts = npy->kind == 'c' ? 2 : 1;
    BSV_TRY(bsv_binary_to_doubles(npy->kind, npy->size / parts, npy->is_big_endian,
                                  parts * count * elements, raw, error));
    for (int64_t at = 0; !npy->is_fortran && at < count * elements; at++)
        items[at] = npy_value(npy, raw, at);
    for (int64_t element = 0; npy->is_fortran && element < elements; element++) {
        const int64_t place =
            from_fortran(file->shape.dims + batch_rank, file->shape.rank - batch_rank, element);
        for (int64_t i = 0; i < count; i++)
            items[i * elements + place] = npy_value(npy, raw, element * count + i);
    }
    return BSV_SUCCESS;
}

bsv_code bsv_import_file_visit(const bsv_import_file *file, int batch_rank, bsv_item_visitor visit,
                               void *context, bsv_error *error) {
    if (!file->is_npy)
        return visit_table(file, visit, context, error);
    if (bsv_shape_count(&file->shape) == 0)
        return BSV_SUCCESS;
    const bsv_shape batch = bsv_shape_leading(&file->shape, batch_rank);
    const int64_t all = bsv_shape_count(&batch), elements = bsv_shape_count(&file->shape) / all;
    const int64_t item_bytes = bsv_mul(elements, sizeof(double complex));
    const int64_t run = file->npy.is_fortran && batch_rank > 0 ? batch.dims[0] : all;
    const int64_t block = bsv_clamp(BLOCK_BYTES / item_bytes, 1, run);
    void *raw = NULL, *items = NULL;
    bsv_code code = check_fits(file->name, bsv_mul(3, item_bytes), error);
    if (code == BSV_SUCCESS)
        code = bsv_allocate(block * item_bytes, &raw, error);
    if (code == BSV_SUCCESS)
        code = bsv_allocate(block * item_bytes, &items, error);
    for (int64_t first = 0, count = 0; code == BSV_SUCCESS && first < all; first += count) {
        count = bsv_min(block, run - first % run);
        code = read_items(file, batch_rank, first, count, raw, items, error);
        if (code == BSV_SUCCESS)
            code = visit(context,
                         file->npy.is_fortran ? from_fortran(batch.dims, batch_rank, first) : first,
                         all / run, count, items, error);
    }
    free(raw);
    free(items);
    return code;
}
