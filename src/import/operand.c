#include "import/operand.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "io/convert.h"

/* Decides how many leading axes of a file of right-hand sides are batch axes. As everywhere, b has
 * A's batch axes first. */
static bsv_code batch_rank_of_rhs(const bsv_import_operand *self, const bsv_import_file *file,
                                  int *batch_rank, bsv_error *error) {
    const bsv_import_operand *a = self->a;
    const bsv_shape *shape = &file->shape;
    *batch_rank = 0;
    if (!file->is_array || shape->rank < 2)
        return BSV_SUCCESS;
    if (a->file_batch_rank > 0 || shape->rank > 2) {
        *batch_rank = (int)bsv_min(bsv_max(a->file_batch_rank, 1), shape->rank - 1);
        return BSV_SUCCESS;
    }
    const bool is_batch = self->files.count == 1 && a->files.count > 1 &&
                          shape->dims[0] == a->files.count && shape->dims[1] == a->rows;
    if (is_batch && shape->dims[0] == a->rows)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has shape %s, and may be a vector for each item or a matrix for all; "
                        "save it with three axes",
                        file->name, bsv_shape_text(shape).text);
    *batch_rank = is_batch;
    return BSV_SUCCESS;
}

static bsv_matrix_size size_of(const bsv_shape *item) {
    return (bsv_matrix_size){item->dims[0], item->rank > 1 ? item->dims[1] : 1};
}

static bool are_equal(bsv_matrix_size one, bsv_matrix_size other) {
    return one.rows == other.rows && one.columns == other.columns;
}

static bsv_code split_shape(const bsv_import_operand *self, int index, const bsv_import_file *file,
                            int *batch_rank, bsv_shape *item, bsv_error *error) {
    const int least = self->role == BSV_ROLE_MATRIX ? 2 : 1;
    *batch_rank = file->shape.rank - least;
    if (self->a)
        BSV_TRY(batch_rank_of_rhs(self, file, batch_rank, error));
    if (file->shape.rank >= least)
        *item = bsv_shape_trailing(&file->shape, file->shape.rank - *batch_rank);
    if (file->shape.rank < least || item->rank > 2 || bsv_shape_count(item) == 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has shape %s; expected %s, with any batch axes first", file->name,
                        bsv_shape_text(&file->shape).text, least == 2 ? "a matrix" : "a vector");
    if (file->by_columns)
        *item = bsv_shape_reversed(item);
    if (!self->a)
        return BSV_SUCCESS;
    const int64_t m = self->a->is_padded ? self->a->sizes[index].rows : self->a->rows;
    if (!file->is_array && (item->dims[1] == 1 || (item->dims[0] == 1 && m > 1)))
        *item = (bsv_shape){1, {bsv_shape_count(item)}};
    if (item->dims[0] != m)
        return BSV_FAIL(error, BSV_INVALID, "%s has %" PRId64 " %s, and A has %" PRId64 " rows",
                        file->name, item->dims[0], item->rank == 1 ? "numbers" : "rows", m);
    return BSV_SUCCESS;
}

static int compare_places(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static const int64_t *find_place(const bsv_import_operand *self, int64_t place) {
    return self->places ? bsearch(&place, self->places, (size_t)self->place_count, sizeof place,
                                  compare_places)
                        : NULL;
}

static bsv_code merge_places(bsv_import_operand *self, bsv_table *table, bsv_error *error) {
    int64_t added = 0;
    for (int64_t i = 0; i < table->count; i++)
        if (!find_place(self, table->places[i]))
            table->places[added++] = table->places[i];
    if (added == 0)
        return BSV_SUCCESS;
    const int64_t total = self->place_count + added;
    int64_t *places = reallocarray(self->places, (size_t)total, sizeof *places);
    if (!places)
        return BSV_OUT_OF_MEMORY(error);
    self->places = places;
    memcpy(places + self->place_count, table->places, (size_t)added * sizeof *places);
    qsort(places, (size_t)total, sizeof *places, compare_places);
    self->place_count = 1;
    for (int64_t i = 1; i < total; i++)
        if (places[i] != places[self->place_count - 1])
            places[self->place_count++] = places[i];
    if (self->place_count > BSV_LARGEST_TABLE)
        return BSV_FAIL(error, BSV_INVALID,
                        "the files' patterns together have more than 2^30 entries");
    return BSV_SUCCESS;
}

/* Makes the operand's items large enough for `item`. Returns false if its size may not differ.
 * Sparse matrices of different sizes are expanded, which only small ones can be. */
static bool make_room_for(bsv_import_operand *self, const bsv_shape *item, bool is_sparse) {
    enum { MOST_EXPANDED_ENTRIES = 1 << 22 };
    if (bsv_shape_equal(item, &self->item))
        return true;
    if (self->role == BSV_ROLE_VALUES || item->rank != self->item.rank ||
        (self->a && size_of(item).columns != size_of(&self->item).columns))
        return false;
    bsv_shape larger = *item;
    for (int axis = 0; axis < item->rank; axis++)
        larger.dims[axis] = bsv_max(item->dims[axis], self->item.dims[axis]);
    if (is_sparse && bsv_shape_count(&larger) > MOST_EXPANDED_ENTRIES)
        return false;
    self->item = larger;
    self->is_padded = true;
    self->is_sparse = false;
    return true;
}

/* Files are joined along the first batch axis. */
static bsv_code add_file(bsv_import_operand *self, int index, bsv_import_file *file,
                         bsv_error *error) {
    int batch_rank = 0;
    bsv_shape item = {0};
    BSV_TRY(split_shape(self, index, file, &batch_rank, &item, error));
    bsv_shape batch =
        batch_rank ? bsv_shape_leading(&file->shape, batch_rank) : (bsv_shape){1, {1}};
    const int64_t length = batch.dims[0];
    batch.dims[0] = self->batch.dims[0];
    if (index == 0) {
        self->batch = batch;
        self->item = item;
    } else if (!bsv_shape_equal(&batch, &self->batch) ||
               !make_room_for(self, &item, self->has_sparse_file || file->table.is_sparse)) {
        const bsv_shape inner = bsv_shape_trailing(&self->batch, self->batch.rank - 1),
                        expected = bsv_shape_join(&inner, &self->item);
        return BSV_FAIL(error, BSV_INVALID, "%s has shape %s, which does not go with the %s of %s",
                        file->name, bsv_shape_text(&file->shape).text,
                        bsv_shape_text(&expected).text, self->files.names[0]);
    }
    if (length > INT32_MAX)
        return BSV_FAIL(error, BSV_INVALID, "%s has a first axis longer than 2^31", file->name);
    if (self->a && self->a->is_padded && length != self->a->lengths[index])
        return BSV_FAIL(error, BSV_INVALID, "%s has %" PRId64 " items, and %s has %d", file->name,
                        length, self->a->files.names[index], self->a->lengths[index]);
    self->sizes[index] = size_of(&item);
    self->lengths[index] = (int32_t)length;
    self->batch.dims[0] += length;
    self->file_batch_rank = (int)bsv_max(self->file_batch_rank, batch_rank);
    self->is_complex |= bsv_type_is_complex(file->type);
    self->is_double |= bsv_type_is_double(file->type);
    self->has_sparse_file |= file->table.is_sparse;
    self->is_sparse &= file->table.is_sparse;
    return self->is_sparse ? merge_places(self, &file->table, error) : BSV_SUCCESS;
}

bsv_code bsv_import_survey(bsv_import_operand *operand, bsv_error *error) {
    operand->is_sparse = operand->role == BSV_ROLE_MATRIX;
    operand->lengths = calloc((size_t)operand->files.count, sizeof *operand->lengths);
    operand->sizes = calloc((size_t)operand->files.count, sizeof *operand->sizes);
    if (operand->a && operand->a->is_padded && operand->files.count != operand->a->files.count)
        return BSV_FAIL(
            error, BSV_INVALID,
            "the matrices differ in size, so --b needs a file for each of the %d of --a",
            operand->a->files.count);
    bsv_code code = operand->lengths && operand->sizes ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
    for (int i = 0; code == BSV_SUCCESS && i < operand->files.count; i++) {
        bsv_import_file file;
        code = bsv_import_file_open(&file, operand->files.names[i], operand->role, operand->request,
                                    error);
        if (code == BSV_SUCCESS)
            code = add_file(operand, i, &file, error);
        bsv_import_file_close(&file);
    }
    operand->rows = operand->item.dims[0];
    return code;
}

void bsv_import_operand_free(bsv_import_operand *operand) {
    free(operand->lengths);
    free(operand->sizes);
    free(operand->places);
}

bsv_code bsv_import_store(void *context, int64_t first, int64_t count, const double complex *items,
                          bsv_error *error) {
    const bsv_import_target *target = context;
    const int64_t numbers = count * target->elements;
    char *typed = malloc((size_t)((numbers + 1) * bsv_type_size(BSV_COMPLEX128)));
    if (!typed)
        return BSV_OUT_OF_MEMORY(error);
    const bool is_complex = bsv_type_is_complex(target->type);
    for (int64_t i = 0; !is_complex && i < numbers; i++)
        ((double *)typed)[numbers + i] = creal(items[i]);
    bsv_convert(is_complex ? BSV_COMPLEX128 : BSV_FLOAT64,
                is_complex ? (const void *)items : (double *)typed + numbers, target->type, typed,
                count, target->elements);
    const bsv_code code = bsv_output_write(target->output, target->dataset, target->first + first,
                                           count, typed, error);
    free(typed);
    return code;
}

static bsv_code refuse_changed(const bsv_import_file *file, bsv_error *error) {
    return BSV_FAIL(error, BSV_INVALID, "%s changed while it was imported", file->name);
}

static bsv_code store_sparse(const bsv_import_operand *self, const bsv_import_file *file,
                             bsv_import_target *target, bsv_error *error) {
    double complex *values = calloc((size_t)self->place_count + 1, sizeof *values);
    if (!values)
        return BSV_OUT_OF_MEMORY(error);
    bool is_known = file->table.is_sparse;
    for (int64_t i = 0; is_known && i < file->table.count; i++) {
        const int64_t *place = find_place(self, file->table.places[i]);
        is_known = place;
        if (place)
            values[place - self->places] += file->table.values[i];
    }
    const bsv_code code =
        is_known ? bsv_import_store(target, 0, 1, values, error) : refuse_changed(file, error);
    free(values);
    return code;
}

/* Where the items of a file go that are smaller than those of the operand. */
typedef struct {
    bsv_import_target *target;
    bsv_matrix_size own;
    int64_t columns; /* of the operand */
} padded_target;

/* A bsv_item_visitor that pads each item with NaN, so that a job without the sizes fails. */
static bsv_code store_padded(void *context, int64_t first, int64_t count,
                             const double complex *items, bsv_error *error) {
    const padded_target *to = context;
    const int64_t elements = to->target->elements;
    double complex *padded = NULL;
    BSV_TRY(bsv_allocate(bsv_mul(elements, sizeof *padded), (void **)&padded, error));
    bsv_fill(BSV_COMPLEX128, padded, elements, NAN, NAN);
    bsv_code code = BSV_SUCCESS;
    for (int64_t item = 0; code == BSV_SUCCESS && item < count; item++) {
        for (int64_t row = 0; row < to->own.rows; row++, items += to->own.columns)
            memcpy(padded + row * to->columns, items, (size_t)to->own.columns * sizeof *items);
        code = bsv_import_store(to->target, first + item, 1, padded, error);
    }
    free(padded);
    return code;
}

static bsv_code store_file(const bsv_import_operand *self, int index, const bsv_import_file *file,
                           int64_t items, bsv_import_target *target, bsv_error *error) {
    int batch_rank = 0;
    bsv_shape item = {0};
    BSV_TRY(split_shape(self, index, file, &batch_rank, &item, error));
    if (!are_equal(size_of(&item), self->sizes[index]) ||
        bsv_shape_count(&file->shape) != items * bsv_shape_count(&item) ||
        (bsv_type_is_complex(file->type) && !self->is_complex))
        return refuse_changed(file, error);
    padded_target padded = {target, self->sizes[index], size_of(&self->item).columns};
    if (self->is_padded)
        return bsv_import_file_visit(file, batch_rank, store_padded, &padded, error);
    return self->is_sparse
               ? store_sparse(self, file, target, error)
               : bsv_import_file_visit(file, batch_rank, bsv_import_store, target, error);
}

bsv_code bsv_import_write_items(const bsv_import_operand *operand, const bsv_output *output,
                                int dataset, bsv_type type, bsv_error *error) {
    bsv_import_target target = {
        output, dataset, type,
        operand->is_sparse ? operand->place_count : bsv_shape_count(&operand->item), 0};
    const bsv_shape inner = bsv_shape_trailing(&operand->batch, operand->batch.rank - 1);
    bsv_code code = BSV_SUCCESS;
    for (int i = 0; code == BSV_SUCCESS && i < operand->files.count; i++) {
        const int64_t items = operand->lengths[i] * bsv_shape_count(&inner);
        bsv_import_file file;
        code = bsv_import_file_open(&file, operand->files.names[i], operand->role, operand->request,
                                    error);
        if (code == BSV_SUCCESS)
            code = store_file(operand, i, &file, items, &target, error);
        bsv_import_file_close(&file);
        target.first += items;
    }
    return code;
}
