/* The exception that stands for an error of the library. */
#pragma once

#include <Python.h>

#include "batchsolve.h"

/* Raises the exception for `error`, and returns NULL. */
static inline PyObject *raise_error(const bsv_error *error) {
    PyObject *kind = PyExc_RuntimeError;
    if (error->code == BSV_INVALID)
        kind = PyExc_ValueError;
    else if (error->code == BSV_NO_MEMORY)
        kind = PyExc_MemoryError;
    return PyErr_Format(kind, "%s", error->message);
}
