/* Reads the arrays of NumPy, CuPy and PyTorch through DLPack, the protocol by which Python's array
 * libraries share memory (https://dmlc.github.io/dlpack/latest/python_spec.html). */
#pragma once

#include <Python.h>

#include "api/run.h"

/* An array, as bsv_plan_bind takes it. */
typedef struct {
    void *data;
    int gpu; /* or BSV_ON_HOST */
    bsv_type type;
    int rank;
    const int64_t *shape;
    bool is_packed; /* by rows; then it has no strides */
    int64_t strides[BSV_MAX_AXES];
} bsv_shared_array;

/* Describes the array in a DLPack `capsule`, for as long as the capsule lives. Returns false, with
 * a Python exception set, if the library cannot use the array. */
bool bsv_dlpack_read(PyObject *capsule, bsv_shared_array *array);
