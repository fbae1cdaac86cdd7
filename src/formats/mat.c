/* matio may be linked with another HDF5 than this program is. It calls that only for files of
 * version 7.3 and in Mat_LogInit, so it gets neither. Without Mat_LogInit it also prints nothing.
 */
#include "formats/mat.h"

#if BSV_WITH_MATIO
#include <matio.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "formats/mat_elements.h"

/* One variable of the file, which gives three variables of the container if it is sparse. */
typedef struct {
    bsv_mat_element element;
    bsv_text name;
    matvar_t *loaded;
} member;

typedef struct {
    mat_t *file;
    int64_t count;
    member members[];
} reader;

static bsv_code refuse_damage(bsv_error *error) {
    return BSV_FAIL(error, BSV_INVALID, "it is damaged: matio cannot read a variable");
}

/* Returns no `kind` unless `type` is one of numbers. */
static bsv_npy numbers_of(enum matio_types type, bool is_complex) {
    static const char kinds[] = {
        [MAT_T_INT8] = 'i',  [MAT_T_UINT8] = 'u',  [MAT_T_INT16] = 'i',  [MAT_T_UINT16] = 'u',
        [MAT_T_INT32] = 'i', [MAT_T_UINT32] = 'u', [MAT_T_SINGLE] = 'f', [MAT_T_DOUBLE] = 'f',
        [MAT_T_INT64] = 'i', [MAT_T_UINT64] = 'u'};
    bsv_npy numbers = {.is_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
                       .size = (int)Mat_SizeOf(type) * (is_complex ? 2 : 1),
                       .type = bsv_type_of(is_complex, type != MAT_T_SINGLE)};
    if (type < sizeof kinds)
        numbers.kind = kinds[type];
    return numbers;
}

/* matio gives the numbers of a dense variable the type of its class. */
static enum matio_types type_of_class(enum matio_classes class) {
    static const enum matio_types types[] = {
        [MAT_C_DOUBLE] = MAT_T_DOUBLE, [MAT_C_SINGLE] = MAT_T_SINGLE, [MAT_C_INT8] = MAT_T_INT8,
        [MAT_C_UINT8] = MAT_T_UINT8,   [MAT_C_INT16] = MAT_T_INT16,   [MAT_C_UINT16] = MAT_T_UINT16,
        [MAT_C_INT32] = MAT_T_INT32,   [MAT_C_UINT32] = MAT_T_UINT32, [MAT_C_INT64] = MAT_T_INT64,
        [MAT_C_UINT64] = MAT_T_UINT64};
    return class < sizeof types / sizeof *types ? types[class] : MAT_T_UNKNOWN;
}

/* Reads a whole variable that has at least `count` numbers. */
static bsv_code load(const bsv_container *self, member *own, int64_t count, bsv_error *error) {
    int64_t bytes = 0;
    if (own->loaded)
        return BSV_SUCCESS;
    BSV_TRY(bsv_mat_check_element(self, &own->element, &bytes, error));
    if (count <= bytes)
        own->loaded = Mat_VarRead(((reader *)self->library)->file, own->name.text);
    return own->loaded && (own->loaded->data || count == 0) ? BSV_SUCCESS : refuse_damage(error);
}

static void point_at(bsv_variable *variable, const void *data, bool is_complex) {
    const mat_complex_split_t *split = data;
    variable->parts[0] = is_complex && data ? split->Re : data;
    variable->parts[1] = is_complex && data ? split->Im : NULL;
}

static bsv_code prepare(bsv_container *self, bsv_variable *variable, bsv_error *error) {
    member *own = &((reader *)self->library)->members[variable->origin];
    const int64_t count = bsv_shape_count(&variable->numbers.shape);
    const char *part = strchr(variable->name.text, '/');
    BSV_TRY(bsv_container_check_memory(self, bsv_mul(count, variable->numbers.size), error));
    BSV_TRY(load(self, own, count, error));
    const mat_sparse_t *sparse = own->loaded->data;
    if (!part)
        point_at(variable, own->loaded->data, own->loaded->isComplex);
    else if (strcmp(part, "/data") == 0)
        point_at(variable, sparse->data, own->loaded->isComplex);
    else
        point_at(variable, strcmp(part, "/indptr") == 0 ? sparse->jc : sparse->ir, false);
    return BSV_SUCCESS;
}

static bsv_code add_part(bsv_container *self, int64_t origin, const char *part, bsv_npy numbers,
                         int64_t length, bsv_error *error) {
    bsv_text name = ((reader *)self->library)->members[origin].name;
    bsv_variable *variable = NULL;
    bsv_append(name.text, sizeof name.text, "/%s", part);
    BSV_TRY(bsv_container_add(self, name.text, &variable, error));
    variable->origin = origin;
    variable->numbers = numbers;
    variable->numbers.shape = (bsv_shape){1, {length}};
    return BSV_SUCCESS;
}

static bsv_code add_sparse(bsv_container *self, int64_t origin, const matvar_t *whole,
                           bsv_error *error) {
    const mat_sparse_t *sparse = whole->data;
    const bsv_npy indices = numbers_of(MAT_T_UINT32, false),
                  values = numbers_of(whole->data_type, whole->isComplex);
    if (!sparse || whole->rank != 2 || (size_t)sparse->njc != whole->dims[1] + 1 || !sparse->jc)
        return refuse_damage(error);
    const int64_t entries = sparse->jc[sparse->njc - 1];
    if (entries > sparse->nir || entries > sparse->ndata || (entries > 0 && !values.kind))
        return refuse_damage(error);
    BSV_TRY(add_part(self, origin, "indptr", indices, sparse->njc, error));
    BSV_TRY(add_part(self, origin, "indices", indices, entries, error));
    BSV_TRY(add_part(self, origin, "data", values.kind ? values : numbers_of(MAT_T_DOUBLE, false),
                     entries, error));
    bsv_variable *data = &self->variables[self->count - 1];
    memcpy(data->sparse_format, "csc", sizeof data->sparse_format);
    data->sparse_size[0] = (int64_t)whole->dims[0];
    data->sparse_size[1] = (int64_t)whole->dims[1];
    return BSV_SUCCESS;
}

/* Only its data tell how many entries a sparse matrix has. They are not kept until it is used. */
static bsv_code list_sparse(bsv_container *self, int64_t origin, bsv_error *error) {
    member *own = &((reader *)self->library)->members[origin];
    bsv_code code = load(self, own, 1, error);
    if (code == BSV_SUCCESS)
        code = add_sparse(self, origin, own->loaded, error);
    Mat_VarFree(own->loaded);
    own->loaded = NULL;
    if (code != BSV_INVALID)
        return code;
    const bsv_error fault = *error;
    bsv_variable *variable = NULL;
    BSV_TRY(bsv_container_add(self, own->name.text, &variable, error));
    bsv_append(variable->fault.text, sizeof variable->fault, "%s", fault.message);
    variable->numbers.shape = (bsv_shape){2, {2, 2}}; /* so that it counts as a matrix */
    return BSV_SUCCESS;
}

static bsv_code list_dense(bsv_container *self, int64_t origin, const matvar_t *header,
                           bsv_error *error) {
    bsv_variable *variable = NULL;
    BSV_TRY(bsv_container_add(self, header->name, &variable, error));
    variable->origin = origin;
    bsv_npy *numbers = &variable->numbers;
    *numbers = numbers_of(type_of_class(header->class_type), header->isComplex);
    if (!numbers->kind || header->rank > BSV_MAX_RANK - 2) {
        variable->fault = (bsv_text){"it is text, a cell array, a struct or an object; save each "
                                     "numeric array as a variable of its own"};
        return BSV_SUCCESS;
    }
    if (header->isLogical && numbers->size == 1)
        numbers->kind = 'b';
    for (int axis = header->rank - 1; axis >= 0; axis--)
        numbers->shape.dims[numbers->shape.rank++] = (int64_t)header->dims[axis];
    return BSV_SUCCESS;
}

static void close_library(bsv_container *self) {
    reader *own = self->library;
    for (int64_t i = 0; i < own->count; i++)
        Mat_VarFree(own->members[i].loaded);
    if (own->file)
        Mat_Close(own->file);
    free(own);
}

static bsv_code list_member(bsv_container *self, int64_t origin, bsv_error *error) {
    reader *own = self->library;
    matvar_t *header = Mat_VarReadNextInfo(own->file);
    if (!header)
        return refuse_damage(error);
    bsv_code code = BSV_SUCCESS;
    if (header->name && *header->name && !strchr(header->name, '/')) { /* objects have no name */
        bsv_append(own->members[origin].name.text, sizeof(bsv_text), "%.200s", header->name);
        code = header->class_type == MAT_C_SPARSE ? list_sparse(self, origin, error)
                                                  : list_dense(self, origin, header, error);
    }
    Mat_VarFree(header);
    return code;
}

bsv_code bsv_mat_list(bsv_container *self, bsv_error *error) {
    bsv_mat_element element = {0};
    int64_t count = -1;
    for (; element.bytes >= 0; count++)
        BSV_TRY(bsv_mat_next_element(self, &element, error));
    reader *own = self->library = calloc(1, sizeof *own + (size_t)count * sizeof(member));
    if (!own)
        return BSV_OUT_OF_MEMORY(error);
    self->layout = "in a MATLAB file";
    self->is_by_matlab = true;
    self->prepare = prepare;
    self->close_library = close_library;
    own->count = count;
    own->file = count > 0 ? Mat_Open(self->name, MAT_ACC_RDONLY) : NULL;
    if (count > 0 && !own->file)
        return refuse_damage(error);
    element = (bsv_mat_element){0};
    for (int64_t i = 0; i < count; i++) {
        BSV_TRY(bsv_mat_next_element(self, &element, error));
        own->members[i].element = element;
        BSV_TRY(list_member(self, i, error));
    }
    return BSV_SUCCESS;
}
#else
bsv_code bsv_mat_list(bsv_container *self, bsv_error *error) {
    (void)self;
    return BSV_FAIL(error, BSV_INVALID,
                    "it is a MATLAB file from before v7.3, and this batchsolve was built without "
                    "matio; install that and build again, or save it with -v7.3");
}
#endif
