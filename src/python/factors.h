/* The functions over bsv_factors, which a capsule holds. python/batchsolve/factors.py gives them
 * packed arrays of the right types and sizes, as DLPack capsules, and holds a lock. */
#pragma once

#include <Python.h>

/* factor(options, n, indptr, indices, a, rcond, status), where the pattern is None for a dense A.
 */
PyObject *bsv_python_factor(PyObject *module, PyObject *arguments);

/* solve_factored(factors, adjoint, b, x, status, residual), where b is (count, n, sides). */
PyObject *bsv_python_solve_factored(PyObject *module, PyObject *arguments);
