/* Imports A, dense or sparse, and any b. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/operation.h"
#include "import/operand.h"
#include "import/target.h"

typedef struct {
    int64_t count, *values;
} index_list;

typedef struct {
    const bsv_import_request *request;
    bsv_import_operand a, b;
    index_list indptr, indices; /* of a sparse A */
    int64_t columns;
} importer;

static bsv_code keep_indices(void *context, int64_t first, int64_t count,
                             const double complex *items, bsv_error *error) {
    (void)first, (void)count;
    const index_list *list = context;
    for (int64_t i = 0; i < list->count; i++) {
        const double index = creal(items[i]);
        if (!(index >= 0 && index <= BSV_LARGEST_TABLE) || index != floor(index) ||
            cimag(items[i]) != 0)
            return BSV_FAIL(error, BSV_INVALID, "number %" PRId64 " is %g; expected an index",
                            i + 1, index);
        list->values[i] = (int64_t)index;
    }
    return BSV_SUCCESS;
}

static bsv_code make_list(index_list *list, int64_t count, bsv_error *error) {
    *list = (index_list){count, calloc((size_t)count + 1, sizeof *list->values)};
    return list->values ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

static bsv_code read_indices(const char *name, const bsv_import_request *request, index_list *list,
                             bsv_error *error) {
    bsv_import_file file;
    bsv_code code = bsv_import_file_open(&file, name, BSV_ROLE_INDICES, request, error);
    if (code == BSV_SUCCESS && file.shape.rank != 1)
        code = BSV_FAIL(error, BSV_INVALID, "%s has shape %s; expected one list", name,
                        bsv_shape_text(&file.shape).text);
    if (code == BSV_SUCCESS)
        code = make_list(list, file.shape.dims[0], error);
    if (code == BSV_SUCCESS && bsv_import_file_visit(&file, 0, keep_indices, list, error))
        code = bsv_error_prefix(error, "%s", name);
    bsv_import_file_close(&file);
    return code;
}

static bsv_code survey_csr(importer *self, bsv_error *error) {
    const bsv_import_request *request = self->request;
    BSV_TRY(read_indices(request->indptr, request, &self->indptr, error));
    BSV_TRY(read_indices(request->indices, request, &self->indices, error));
    const int64_t rows = self->indptr.count - 1;
    self->columns = request->text.columns ? request->text.columns : rows;
    const bsv_stored_pattern stored = {rows,
                                       self->columns,
                                       .indptr_length = self->indptr.count,
                                       .indices_length = self->indices.count,
                                       .indptr = self->indptr.values,
                                       .indices = self->indices.values};
    bsv_pattern pattern = {0};
    bsv_gather gather = {0};
    const bsv_code code = bsv_pattern_clean(&stored, &pattern, &gather, error);
    bsv_pattern_free(&pattern);
    free(gather.moves);
    if (code != BSV_SUCCESS) {
        if (!request->text.columns && strstr(error->message, "of indices, in row"))
            bsv_append(error->message, sizeof error->message,
                       "; a matrix that is not square needs --columns");
        return bsv_error_prefix(error, "%s as indptr and %s as indices", request->indptr,
                                request->indices);
    }
    BSV_TRY(bsv_import_survey(&self->a, error));
    self->a.rows = rows;
    if (self->a.item.dims[0] != self->indices.count)
        return BSV_FAIL(
            error, BSV_INVALID, "%s has %" PRId64 " values, and %s has %" PRId64 " indices",
            request->values.names[0], self->a.item.dims[0], request->indices, self->indices.count);
    return BSV_SUCCESS;
}

static bsv_code compress_places(importer *self, bsv_error *error) {
    const bsv_import_operand *a = &self->a;
    self->columns = a->item.dims[1];
    BSV_TRY(make_list(&self->indptr, a->rows + 1, error));
    BSV_TRY(make_list(&self->indices, a->place_count, error));
    for (int64_t i = 0; i < a->place_count; i++) {
        self->indptr.values[a->places[i] / self->columns + 1]++;
        self->indices.values[i] = a->places[i] % self->columns;
    }
    for (int64_t row = 0; row < a->rows; row++)
        self->indptr.values[row + 1] += self->indptr.values[row];
    return BSV_SUCCESS;
}

static bsv_code survey(importer *self, bsv_error *error) {
    BSV_TRY(self->request->indptr ? survey_csr(self, error) : bsv_import_survey(&self->a, error));
    if (self->a.is_sparse)
        BSV_TRY(compress_places(self, error));
    if (self->b.files.count == 0)
        return BSV_SUCCESS;
    BSV_TRY(bsv_import_survey(&self->b, error));
    bsv_shape both;
    if (bsv_shape_count(&self->b.batch) != 1 &&
        !bsv_broadcast(&self->a.batch, &self->b.batch, &both))
        return BSV_FAIL(
            error, BSV_INVALID,
            "A has a batch of %s items and b one of %s; expected as many, or one that all share",
            bsv_shape_text(&self->a.batch).text, bsv_shape_text(&self->b.batch).text);
    return BSV_SUCCESS;
}

static int add_sources(bsv_layout *layout, const char *names, const char *lengths,
                       bsv_file_list files) {
    const bsv_shape each = {1, {files.count}}, none = {0};
    const int dataset = bsv_import_add(layout, names, BSV_TEXTS, 0, each, none);
    for (int i = 0; i < files.count; i++)
        layout->datasets[dataset].text_bytes =
            bsv_max(layout->datasets[dataset].text_bytes, (int64_t)strlen(files.names[i]));
    bsv_import_add(layout, lengths, BSV_INTEGERS, 0, each, none);
    return dataset;
}

static bsv_code write_sources(const bsv_output *output, int dataset,
                              const bsv_import_operand *operand, bsv_error *error) {
    const int64_t width = output->extents.item_bytes[dataset];
    for (int i = 0; i < operand->files.count; i++) { /* the rest of each is zeros already */
        const char *name = operand->files.names[i];
        BSV_TRY(
            bsv_output_write_bytes(output, dataset, i * width, (int64_t)strlen(name), name, error));
    }
    return bsv_output_write(output, dataset + 1, 0, operand->files.count, operand->lengths, error);
}

/* Writes the indices as int32. They are narrowed in place, so the list cannot be used
 * afterwards. */
static bsv_code write_indices(const bsv_output *output, int dataset, const index_list *list,
                              bsv_error *error) {
    for (int64_t i = 0; i < list->count; i++)
        memcpy((int32_t *)list->values + i, &(int32_t){(int32_t)list->values[i]}, sizeof(int32_t));
    return bsv_output_write(output, dataset, 0, 1, list->values, error);
}

static bsv_code write_sizes(const bsv_output *output, int dataset, const bsv_import_operand *a,
                            bsv_error *error) {
    const bsv_shape inner = bsv_shape_trailing(&a->batch, a->batch.rank - 1);
    enum { STRETCH = 1024 };
    bsv_matrix_size pairs[STRETCH];
    for (int64_t file = 0, first = 0; file < a->files.count; file++) {
        const int64_t stop = first + a->lengths[file] * bsv_shape_count(&inner);
        for (int64_t i = 0; i < bsv_min(STRETCH, stop - first); i++)
            pairs[i] = a->sizes[file];
        for (; first < stop; first = bsv_min(first + STRETCH, stop))
            BSV_TRY(bsv_output_write(output, dataset, first, bsv_min(STRETCH, stop - first), pairs,
                                     error));
    }
    return BSV_SUCCESS;
}

static bsv_code write_all(const importer *self, bsv_layout *layout, bsv_output *output,
                          bsv_error *error) {
    const bsv_import_operand *a = &self->a, *b = &self->b;
    const bsv_type a_type = bsv_import_type(self->request, a->is_complex, a->is_double);
    const bsv_type b_type = bsv_import_type(self->request, b->is_complex, b->is_double);
    const bool is_sparse = self->indptr.values, has_b = b->files.count > 0;
    const bsv_shape none = {0}, entries = {1, {self->indices.count}};
    const int values = bsv_import_add(layout, is_sparse ? "A/data" : "A", BSV_NUMBERS, a_type,
                                      a->batch, is_sparse ? entries : a->item);
    if (is_sparse) {
        bsv_import_add(layout, "A/indptr", BSV_INTEGERS, 0, none,
                       (bsv_shape){1, {self->indptr.count}});
        bsv_import_add(layout, "A/indices", BSV_INTEGERS, 0, none, entries);
        layout->sparse_shape = (bsv_shape){2, {a->rows, self->columns}};
    }
    bsv_shape b_batch = b->batch;
    while (b_batch.rank < a->batch.rank) /* pad the batch of a shared b with axes of length 1 */
        b_batch.dims[b_batch.rank++] = 1;
    const int rhs = has_b ? bsv_import_add(layout, "b", BSV_NUMBERS, b_type, b_batch, b->item) : -1;
    layout->is_padded = a->is_padded;
    const int sizes =
        a->is_padded ? bsv_import_add(layout, "sizes", BSV_COUNTS, 0, a->batch, (bsv_shape){1, {2}})
                     : -1;
    const int a_sources = add_sources(layout, "sources/A", "sources/A_lengths", a->files);
    const int b_sources =
        has_b ? add_sources(layout, "sources/b", "sources/b_lengths", b->files) : -1;

    BSV_TRY(bsv_import_create(self->request, layout, output, error));
    if (is_sparse) {
        BSV_TRY(write_indices(output, values + 1, &self->indptr, error));
        BSV_TRY(write_indices(output, values + 2, &self->indices, error));
    }
    if (a->is_padded)
        BSV_TRY(write_sizes(output, sizes, a, error));
    BSV_TRY(write_sources(output, a_sources, a, error));
    BSV_TRY(bsv_import_write_items(a, output, values, a_type, error));
    if (!has_b)
        return BSV_SUCCESS;
    BSV_TRY(write_sources(output, b_sources, b, error));
    return bsv_import_write_items(b, output, rhs, b_type, error);
}

bsv_code bsv_import_matrices(const bsv_import_request *request, bsv_imported *imported,
                             bsv_output *output, bsv_error *error) {
    importer self = {.request = request};
    self.a = (bsv_import_operand){request->a, BSV_ROLE_MATRIX, .request = request};
    if (request->indptr)
        self.a = (bsv_import_operand){request->values, BSV_ROLE_VALUES, .request = request};
    self.b = (bsv_import_operand){request->b, BSV_ROLE_RHS, request, .a = &self.a};
    bsv_code code = survey(&self, error);
    if (code == BSV_SUCCESS)
        code = write_all(&self, &imported->layout, output, error);
    imported->expanded_b = self.b.has_sparse_file;
    bsv_import_operand_free(&self.a);
    bsv_import_operand_free(&self.b);
    free(self.indptr.values);
    free(self.indices.values);
    return code;
}
