/* The Python type that holds one bsv_plan. python/batchsolve/extension.py lists its methods. */
#pragma once

#include <Python.h>

/* Returns a new reference to the type, or NULL with a Python exception set. */
PyObject *bsv_python_plan_type(void);
