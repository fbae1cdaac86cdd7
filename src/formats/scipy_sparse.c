#include "formats/scipy_sparse.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"

typedef enum { COO, BSR, DIA, FORMATS } format;

/* The two lists of indices of each format, and the number of axes of its values. */
static const struct {
    const char *name, *lists[2];
    int rank;
} formats[] = {
    {"coo", {"row", "col"}, 1}, {"bsr", {"indptr", "indices"}, 3}, {"dia", {"offsets"}, 2}};

/* A matrix while it is converted. */
typedef struct {
    format kind;
    int64_t *size, *lists[2], lengths[2];
    bsv_npy numbers; /* of the values */
    char *values;
    int64_t *block_rows; /* for BSR, the row of blocks that each block is in */
} matrix;

static bsv_code refuse_damage(bsv_error *error) {
    return BSV_FAIL(error, BSV_INVALID, "the arrays of its sparse matrix do not fit together");
}

/* Reads a whole variable into new `*memory`, which has room for `least_size` bytes a number. */
static bsv_code read_whole(bsv_container *self, bsv_variable *variable, int64_t least_size,
                           void **memory, bsv_error *error) {
    const int64_t count = bsv_shape_count(&variable->numbers.shape);
    BSV_TRY(bsv_variable_prepare(self, variable, error));
    BSV_TRY(
        bsv_allocate(bsv_mul(count, bsv_max(least_size, variable->numbers.size)), memory, error));
    return bsv_variable_read(self, variable, 0, count, *memory, error);
}

/* SciPy's indices are int32 or int64. */
static bsv_code read_indices(bsv_container *self, const char *name, int64_t **list, int64_t *length,
                             bsv_error *error) {
    bsv_variable *variable = bsv_container_find(self, name);
    const bsv_npy *numbers = variable ? &variable->numbers : NULL;
    if (!numbers || numbers->kind != 'i' || numbers->size < 4 || numbers->shape.rank != 1 ||
        numbers->is_big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
        return BSV_FAIL(error, BSV_INVALID, "its sparse matrix lacks the list of integers %s",
                        name);
    *length = numbers->shape.dims[0];
    BSV_TRY(bsv_container_check_memory(self, bsv_mul(*length, sizeof **list), error));
    BSV_TRY(read_whole(self, variable, sizeof **list, (void **)list, error));
    for (int64_t i = *length - 1; numbers->size == 4 && i >= 0; i--) {
        int32_t narrow = 0;
        memcpy(&narrow, (char *)*list + 4 * i, sizeof narrow);
        (*list)[i] = narrow;
    }
    return BSV_SUCCESS;
}

static bsv_code find_block_rows(matrix *a, bsv_error *error) {
    const int64_t *starts = a->lists[0], rows = a->lengths[0] - 1, blocks = a->lengths[1];
    if (rows < 0 || starts[0] != 0 || starts[rows] != blocks)
        return refuse_damage(error);
    BSV_TRY(bsv_allocate(blocks * (int64_t)sizeof(int64_t), (void **)&a->block_rows, error));
    for (int64_t row = 0; row < rows; row++) {
        if (starts[row + 1] < starts[row] || starts[row + 1] > blocks)
            return refuse_damage(error);
        for (int64_t block = starts[row]; block < starts[row + 1]; block++)
            a->block_rows[block] = row;
    }
    return BSV_SUCCESS;
}

/* The place of a stored value. It may lie outside the matrix. */
typedef struct {
    int64_t row, column;
} place;

static place place_of(const matrix *a, int64_t index) {
    const bsv_shape *shape = &a->numbers.shape;
    int64_t at[3] = {0};
    for (int step = 0; step < shape->rank; step++) {
        const int axis = a->numbers.is_fortran ? step : shape->rank - 1 - step;
        at[axis] = index % shape->dims[axis];
        index /= shape->dims[axis];
    }
    if (a->kind == COO)
        return (place){a->lists[0][at[0]], a->lists[1][at[0]]};
    if (a->kind == DIA)
        return (place){at[1] - bsv_clamp(a->lists[0][at[0]], -a->size[0], a->size[1]), at[1]};
    return (place){bsv_add(bsv_mul(a->block_rows[at[0]], shape->dims[1]), at[1]),
                   bsv_add(bsv_mul(a->lists[1][at[0]], shape->dims[2]), at[2])};
}

static bool is_inside(const matrix *a, place at) {
    return at.row >= 0 && at.row < a->size[0] && at.column >= 0 && at.column < a->size[1];
}

/* Adds a variable that is a list of zeros in memory, and sets `*list` to that. */
static bsv_code add_list(bsv_container *self, const char *name, bsv_npy numbers, int64_t length,
                         void **list, bsv_error *error) {
    bsv_variable *variable = NULL;
    BSV_TRY(bsv_container_add(self, name, &variable, error));
    variable->numbers = numbers;
    variable->numbers.shape = (bsv_shape){1, {length}};
    variable->is_prepared = true;
    variable->parts[0] = *list = variable->memory =
        calloc((size_t)length + 1, (size_t)numbers.size);
    return *list ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

/* A counting sort of the values by their rows. The ends of DIA's diagonals are no entries. */
static bsv_code add_as_csr(bsv_container *self, const matrix *a, bsv_error *error) {
    const bsv_npy integers = {.is_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
                              .kind = 'i',
                              .size = 8,
                              .type = BSV_FLOAT64};
    const int64_t stored = bsv_shape_count(&a->numbers.shape), rows = a->size[0];
    int64_t *starts = NULL, *columns = NULL;
    char *values = NULL;
    BSV_TRY(add_list(self, "A/indptr", integers, rows + 1, (void **)&starts, error));
    for (int64_t i = 0; i < stored; i++) {
        const place at = place_of(a, i);
        if (is_inside(a, at))
            starts[at.row]++;
        else if (a->kind != DIA)
            return refuse_damage(error);
    }
    for (int64_t row = 1; row <= rows; row++) /* each is now where its row ends */
        starts[row] += starts[row - 1];
    BSV_TRY(add_list(self, "A/indices", integers, starts[rows], (void **)&columns, error));
    BSV_TRY(add_list(self, "A/data", a->numbers, starts[rows], (void **)&values, error));
    for (int64_t i = stored - 1, size = a->numbers.size; i >= 0; i--) {
        const place at = place_of(a, i);
        if (!is_inside(a, at))
            continue;
        columns[--starts[at.row]] = at.column;
        memcpy(values + starts[at.row] * size, a->values + i * size, (size_t)size);
    }
    return BSV_SUCCESS;
}

static bsv_code convert(bsv_container *self, matrix *a, bsv_error *error) {
    bsv_variable *data = bsv_container_find(self, "data");
    a->numbers = data->numbers;
    if (a->numbers.shape.rank != formats[a->kind].rank)
        return refuse_damage(error);
    const int64_t for_each_value = 2 * (int64_t)a->numbers.size + 3 * (int64_t)sizeof(int64_t);
    BSV_TRY(bsv_container_check_memory(
        self,
        bsv_add(bsv_mul(bsv_shape_count(&a->numbers.shape), for_each_value),
                bsv_mul(a->size[0], sizeof(int64_t))),
        error));
    for (int i = 0; i < 2 && formats[a->kind].lists[i]; i++) {
        BSV_TRY(read_indices(self, formats[a->kind].lists[i], &a->lists[i], &a->lengths[i], error));
        if (a->lengths[i] != a->numbers.shape.dims[0] && !(a->kind == BSR && i == 0))
            return refuse_damage(error);
    }
    if (a->kind == BSR)
        BSV_TRY(find_block_rows(a, error));
    BSV_TRY(read_whole(self, data, 1, (void **)&a->values, error));
    for (int64_t i = 0; i < self->count; i++) /* the other variables are only its parts */
        *self->variables[i].name.text = '\0';
    return add_as_csr(self, a, error);
}

static void move_into_a(const bsv_container *self, const char *const *names) {
    for (; *names; names++) {
        bsv_variable *variable = bsv_container_find(self, *names);
        if (!variable)
            continue;
        variable->name = (bsv_text){""};
        bsv_append(variable->name.text, sizeof variable->name, "A/%s", *names);
    }
}

static bsv_code gather(bsv_container *self, const char *name, matrix *a, bsv_error *error) {
    int64_t rank = 0;
    BSV_TRY(read_indices(self, "shape", &a->size, &rank, error));
    if (rank != 2 || a->size[0] < 0 || a->size[1] < 0)
        return BSV_FAIL(error, BSV_INVALID, "its sparse array is not a matrix of two axes");
    while (a->kind < FORMATS && strcmp(name, formats[a->kind].name) != 0)
        a->kind++;
    if (a->kind < FORMATS)
        BSV_TRY(convert(self, a, error));
    move_into_a(self, (const char *[]){"indptr", "indices", "data", NULL});
    bsv_variable *data = bsv_container_find(self, "A/data");
    memcpy(data->sparse_format, a->kind < FORMATS ? "csr" : name, sizeof data->sparse_format);
    memcpy(data->sparse_size, a->size, sizeof data->sparse_size);
    for (const char *const *part = (const char *[]){"format", "shape", "_is_array", NULL}; *part;
         part++)
        if (bsv_container_find(self, *part))
            *bsv_container_find(self, *part)->name.text = '\0';
    return BSV_SUCCESS;
}

bsv_code bsv_scipy_sparse_gather(bsv_container *self, bsv_error *error) {
    if (!bsv_container_find(self, "data") || bsv_container_find(self, "A"))
        return BSV_SUCCESS;
    const bsv_variable *named = bsv_container_find(self, "format");
    if (!named || !*named->sparse_format) {
        if (bsv_container_find(self, "indptr"))
            move_into_a(self, (const char *[]){"indptr", "indices", "data", "shape", NULL});
        return BSV_SUCCESS;
    }
    char name[sizeof named->sparse_format];
    memcpy(name, named->sparse_format, sizeof name);
    matrix a = {0};
    const bsv_code code = gather(self, name, &a, error);
    free(a.size);
    free(a.lists[0]);
    free(a.lists[1]);
    free(a.values);
    free(a.block_rows);
    return code;
}
