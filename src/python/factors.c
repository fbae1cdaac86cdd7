#include "python/factors.h"

#include "python/dlpack.h"
#include "python/errors.h"

static const char capsule_name[] = "batchsolve.factors";

static void destroy(PyObject *capsule) {
    bsv_factors_destroy(PyCapsule_GetPointer(capsule, capsule_name));
}

/* A converter for PyArg_ParseTuple. */
static int read_array(PyObject *capsule, void *array) {
    return bsv_dlpack_read(capsule, array);
}

PyObject *bsv_python_factor(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *options = NULL, *indptr = NULL, *indices = NULL;
    long long n = 0;
    Py_ssize_t indptr_bytes = 0, index_bytes = 0;
    bsv_shared_array a, rcond, status;
    if (!PyArg_ParseTuple(arguments, "sLz#z#O&O&O&", &options, &n, &indptr, &indptr_bytes, &indices,
                          &index_bytes, read_array, &a, read_array, &rcond, read_array, &status))
        return NULL;
    bsv_factors *factors = NULL;
    bsv_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const bsv_code code =
        bsv_factor(&factors, a.type, status.shape[0], n, (const void *)indptr,
                   (const void *)indices, a.data, rcond.data, status.data, options, &error);
    PyEval_RestoreThread(thread);
    if (code != BSV_SUCCESS)
        return raise_error(&error);
    PyObject *capsule = PyCapsule_New(factors, capsule_name, destroy);
    if (!capsule)
        bsv_factors_destroy(factors);
    return capsule;
}

PyObject *bsv_python_solve_factored(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule = NULL;
    int adjoint = 0;
    bsv_shared_array b, x, status, residual;
    if (!PyArg_ParseTuple(arguments, "OpO&O&O&O&", &capsule, &adjoint, read_array, &b, read_array,
                          &x, read_array, &status, read_array, &residual))
        return NULL;
    bsv_factors *factors = PyCapsule_GetPointer(capsule, capsule_name);
    if (!factors)
        return NULL;
    bsv_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const bsv_code code = bsv_factors_solve(factors, adjoint, b.shape[0], b.shape[2], b.data,
                                            x.data, status.data, residual.data, &error);
    PyEval_RestoreThread(thread);
    return code ? raise_error(&error) : Py_NewRef(Py_None);
}
