/* The extension module of the Python package. It uses only Python's limited API, so one build
 * serves every version from 3.10 on. */
#include "python/plan.h"

#include "api/gpu.h"
#include "python/factors.h"

static PyObject *options(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    PyObject *found = PyDict_New();
    const char *name = NULL;
    int is_flag = 0;
    for (int i = 0; found && (name = bsv_option_name(i, &is_flag)); i++)
        if (PyDict_SetItemString(found, name, is_flag ? Py_True : Py_False) < 0)
            Py_CLEAR(found);
    return found;
}

static PyObject *prefer_folders(PyObject *module, PyObject *folders) {
    (void)module;
    const char *text = PyBytes_AsString(folders);
    if (!text)
        return NULL;
    Py_INCREF(folders); /* the library keeps the text */
    bsv_gpu_prefer_folders(text);
    return Py_NewRef(Py_None);
}

PyMODINIT_FUNC PyInit_batchsolve_python(void);

PyMODINIT_FUNC PyInit_batchsolve_python(void) {
    static PyMethodDef functions[] = {
        {"options", options, METH_NOARGS, NULL},
        {"prefer_folders", prefer_folders, METH_O, NULL},
        {"factor", bsv_python_factor, METH_VARARGS, NULL},
        {"solve_factored", bsv_python_solve_factored, METH_VARARGS, NULL},
        {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "batchsolve_python",
                                     .m_size = -1, .m_methods = functions};
    PyObject *module = PyModule_Create(&definition);
    PyObject *plan = module ? bsv_python_plan_type() : NULL;
    if (!plan || PyModule_AddObjectRef(module, "Plan", plan) < 0 ||
        PyModule_AddStringConstant(module, "version", bsv_version()) < 0)
        Py_CLEAR(module);
    Py_XDECREF(plan);
    return module;
}
