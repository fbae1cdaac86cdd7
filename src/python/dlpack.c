#include "python/dlpack.h"

/* DLPack's DLTensor, which is the first member of what a capsule named "dltensor" points to. */
typedef struct {
    char *data;
    int32_t device_kind, device_number;
    int32_t rank;
    uint8_t type_kind, bits;
    uint16_t lanes;
    const int64_t *shape, *strides; /* strides count elements, and are NULL for a packed array */
    uint64_t byte_offset;
} tensor;

/* DLPack's codes for the kinds of devices and of types. */
enum { CPU = 1, CUDA = 2, CUDA_PINNED = 3, CUDA_MANAGED = 13 };
enum { SIGNED = 0, UNSIGNED = 1, REAL = 2, COMPLEX = 5 };

static bool find_type(const tensor *given, bsv_type *type) {
    static const uint8_t kinds[] = {
        [BSV_FLOAT32] = REAL,       [BSV_FLOAT64] = REAL, [BSV_COMPLEX64] = COMPLEX,
        [BSV_COMPLEX128] = COMPLEX, [BSV_INT32] = SIGNED, [BSV_UINT8] = UNSIGNED,
        [BSV_INT64] = SIGNED};
    for (*type = BSV_FLOAT32; *type <= BSV_INT64; (*type)++)
        if (given->type_kind == kinds[*type] && given->bits == 8 * bsv_type_size(*type))
            return given->lanes == 1;
    return false;
}

static bool refuse(const char *message) {
    PyErr_SetString(PyExc_TypeError, message);
    return false;
}

/* The capsule is not renamed, so it keeps the array alive and frees the description itself. */
bool bsv_dlpack_read(PyObject *capsule, bsv_shared_array *array) {
    const tensor *given = PyCapsule_GetPointer(capsule, "dltensor");
    if (!given)
        return false;
    const bool on_gpu = given->device_kind == CUDA || given->device_kind == CUDA_MANAGED;
    array->data = given->data ? given->data + given->byte_offset : NULL;
    array->gpu = on_gpu ? given->device_number : BSV_ON_HOST;
    array->rank = given->rank;
    array->shape = given->shape;
    array->is_packed = !given->strides;
    if (!on_gpu && given->device_kind != CPU && given->device_kind != CUDA_PINNED)
        return refuse("an array is neither in host memory nor on an NVIDIA GPU");
    if (!find_type(given, &array->type))
        return refuse("an array has a type that batchsolve does not solve in");
    if (on_gpu && (uintptr_t)array->data % (uintptr_t)bsv_type_size(array->type) != 0)
        return refuse("an array on the GPU is not aligned to the size of its elements; copy it");
    /* Some versions of CuPy divide a negative stride in bytes as an unsigned number. Multiplying
     * gives the bytes back. */
    const int64_t size = bsv_type_size(array->type);
    for (int axis = 0; given->strides && axis < bsv_min(given->rank, BSV_MAX_AXES); axis++)
        array->strides[axis] = (int64_t)((uint64_t)given->strides[axis] * (uint64_t)size) / size;
    return true;
}
