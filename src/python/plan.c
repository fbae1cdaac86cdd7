/* A call has three steps. `bind` binds the inputs, and has the arrays' own library allocate the
 * results and any workspace. It must be in the caller's thread, whose current stream decides where
 * that memory comes from. `run` solves without the GIL, in any thread. `release` lets go of the
 * arrays. The package lets only one thread at a time use a plan, apart from `interrupt`. */
#include "python/plan.h"

#include "api/binding.h"
#include "core/result_axes.h"
#include "python/dlpack.h"
#include "python/errors.h"

typedef struct {
    PyObject_HEAD bsv_plan *plan;
    bool has_run;     /* so a sparse plan has its pivots */
    int gpu;          /* of the bound arrays, or BSV_ON_HOST */
    PyObject *export; /* the library's function from an array to a DLPack capsule */
    PyObject *empty;  /* its functions from a shape to a new array, one for each bsv_type */
    bool is_ready;    /* `run` and `call` are set for the bound arrays */
    bsv_run run;
    bsv_gpu_call call;
    bool has_place; /* an array has set `gpu` */
    int capsule_count;
    PyObject *capsules[BSV_MOST_ARRAYS + 1]; /* of the bound arrays and the workspace */
} plan_object;

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    const char *operation = NULL, *options = NULL;
    if (!PyArg_ParseTuple(arguments, "ss", &operation, &options))
        return NULL;
    plan_object *self = (plan_object *)PyType_GenericAlloc(type, 0);
    bsv_error error;
    if (self && bsv_plan_create(&self->plan, operation, options, &error)) {
        Py_DECREF(self);
        return raise_error(&error);
    }
    return (PyObject *)self;
}

static void let_go(plan_object *self) {
    self->is_ready = self->has_place = false;
    if (self->plan) {
        self->plan->array_count = 0;
        self->plan->is_defined = false;
    }
    while (self->capsule_count > 0)
        Py_DECREF(self->capsules[--self->capsule_count]);
    Py_CLEAR(self->export);
    Py_CLEAR(self->empty);
}

static PyObject *release(PyObject *object, PyObject *unused) {
    (void)unused;
    plan_object *self = (plan_object *)object;
    let_go(self);
    return PyLong_FromLongLong(bsv_plan_held_bytes(self->plan));
}

static void destroy(PyObject *object) {
    plan_object *self = (plan_object *)object;
    PyTypeObject *type = Py_TYPE(object);
    let_go(self);
    PyThreadState *thread = PyEval_SaveThread(); /* freeing GPU memory waits for the GPU */
    bsv_plan_destroy(self->plan);
    PyEval_RestoreThread(thread);
    PyObject_Free(object);
    Py_DECREF(type);
}

static PyObject *inputs(PyObject *object, PyObject *unused) {
    (void)unused;
    const bsv_plan *plan = ((plan_object *)object)->plan;
    PyObject *found = PyDict_New();
    const char *name = NULL;
    int is_optional = 0;
    for (int i = 0; found && (name = bsv_plan_input(plan, i, &is_optional)); i++)
        if (PyDict_SetItemString(found, name, is_optional ? Py_True : Py_False) < 0)
            Py_CLEAR(found);
    return found;
}

static PyObject *bind_pattern(PyObject *object, PyObject *arguments) {
    int is_of_b = 0;
    long long m = 0, n = 0;
    const char *indptr = NULL, *indices = NULL;
    Py_ssize_t indptr_bytes = 0, index_bytes = 0;
    if (!PyArg_ParseTuple(arguments, "pLLy#y#", &is_of_b, &m, &n, &indptr, &indptr_bytes, &indices,
                          &index_bytes))
        return NULL;
    const int32_t *starts = (const void *)indptr;
    if (m < 1 || indptr_bytes / 4 - 1 != m || index_bytes / 4 != (int64_t)starts[m] - starts[0])
        return PyErr_Format(PyExc_ValueError, "the lengths of indptr and indices do not agree");
    bsv_error error;
    PyThreadState *thread = PyEval_SaveThread();
    bsv_plan *plan = ((plan_object *)object)->plan;
    const bsv_code code =
        is_of_b ? bsv_plan_bind_b_pattern(plan, m, starts, (const void *)indices, &error)
                : bsv_plan_bind_pattern(plan, m, n, starts, (const void *)indices, &error);
    PyEval_RestoreThread(thread);
    return code ? raise_error(&error) : Py_NewRef(Py_None);
}

/* Describes `array`, and keeps it alive until the plan lets go. All arrays must lie where the first
 * does. */
static bool share(plan_object *self, PyObject *array, bsv_shared_array *shared) {
    PyObject *capsule = PyObject_CallFunctionObjArgs(self->export, array, NULL);
    if (!capsule)
        return false;
    self->capsules[self->capsule_count++] = capsule;
    if (!bsv_dlpack_read(capsule, shared))
        return false;
    if (self->has_place && shared->gpu != self->gpu)
        return PyErr_Format(PyExc_TypeError, "the arrays are not all on one device") != NULL;
    self->gpu = shared->gpu;
    self->has_place = true;
    return true;
}

static bool bind_shared(plan_object *self, const char *name, const bsv_shared_array *shared) {
    bsv_error error;
    return !bsv_plan_bind(self->plan, name, shared->data, shared->type, shared->rank, shared->shape,
                          shared->is_packed ? NULL : shared->strides, &error) ||
           raise_error(&error);
}

static bool bind_array(plan_object *self, const char *name, PyObject *array) {
    bsv_shared_array shared;
    return share(self, array, &shared) && bind_shared(self, name, &shared);
}

/* Binds the parts of a sweep or the arrays of the stages, from a dictionary of their names. Those
 * that stay on the host, wherever the others are, come as capsules. */
static bool bind_named(plan_object *self, PyObject *parts) {
    if (self->capsule_count + PyDict_Size(parts) > BSV_MOST_ARRAYS - BSV_MAX_RESULTS - 2)
        return PyErr_Format(PyExc_TypeError, "there are too many arrays") != NULL;
    PyObject *key = NULL, *part = NULL;
    for (Py_ssize_t at = 0; PyDict_Next(parts, &at, &key, &part);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        const bool is_table = PyCapsule_CheckExact(part);
        bsv_shared_array shared;
        if (is_table)
            self->capsules[self->capsule_count++] = Py_NewRef(part);
        if (!name || !(is_table ? bsv_dlpack_read(part, &shared) : share(self, part, &shared)) ||
            !bind_shared(self, name, &shared))
            return false;
    }
    return true;
}

/* Returns a new array from the library of the bound arrays. */
static PyObject *allocate(const plan_object *self, bsv_type type, int rank, const int64_t *dims) {
    PyObject *empty = PyTuple_GetItem(self->empty, type), *shape = empty ? PyTuple_New(rank) : NULL;
    for (int axis = 0; shape && axis < rank; axis++) {
        PyObject *length = PyLong_FromLongLong(dims[axis]);
        if (!length || PyTuple_SetItem(shape, axis, length) < 0)
            Py_CLEAR(shape);
    }
    PyObject *array = shape ? PyObject_CallFunctionObjArgs(empty, shape, NULL) : NULL;
    Py_XDECREF(shape);
    return array;
}

static bool add_result(plan_object *self, const char *name, PyObject *results) {
    bsv_type type = BSV_FLOAT32;
    bsv_shape shape;
    bsv_error error;
    if (bsv_plan_describe(self->plan, name, &type, &shape.rank, shape.dims, &error))
        return raise_error(&error) != NULL;
    PyObject *array = allocate(self, type, shape.rank, shape.dims);
    const bool is_added =
        array && bind_array(self, name, array) && PyDict_SetItemString(results, name, array) == 0;
    Py_XDECREF(array);
    return is_added;
}

/* Binds the operands in the tuple `given`, and returns a dictionary of new results. */
static PyObject *bind_all(plan_object *self, PyObject *given, int *main_count) {
    for (int i = 0; i < PyTuple_Size(given); i++) {
        const char *name = bsv_plan_input(self->plan, i, NULL);
        PyObject *operand = PyTuple_GetItem(given, i);
        const bool is_named = PyDict_CheckExact(operand);
        if (i >= BSV_MAX_OPERANDS || (!name && !is_named))
            return PyErr_Format(PyExc_TypeError, "there are too many operands");
        if (is_named ? !bind_named(self, operand) : !bind_array(self, name, operand))
            return NULL;
    }
    const char *const *names = NULL;
    bsv_error error;
    if (bsv_plan_list_results(self->plan, &names, main_count, &error))
        return raise_error(&error);
    PyObject *results = PyDict_New();
    for (; results && *names; names++)
        if (!add_result(self, *names, results))
            Py_CLEAR(results);
    return results;
}

/* Starts the run, and completes the call. If the method takes a lent workspace, it is allocated
 * here. Returns that array or None, or NULL after a failure. */
static PyObject *prepare(plan_object *self) {
    bsv_error error;
    if (bsv_run_start(&self->run, self->plan, self->gpu, &error))
        return raise_error(&error);
    if (self->gpu == BSV_ON_HOST || (self->plan->sparse[0] && !self->has_run)) {
        self->call.waits = true;
        return Py_NewRef(Py_None);
    }
    int64_t bytes = 0;
    PyThreadState *thread = PyEval_SaveThread();
    bsv_code code = bsv_run_measure(&self->run, &bytes, &error);
    PyEval_RestoreThread(thread);
    if (code == BSV_SUCCESS && bytes < 0 && !self->call.waits)
        code = bsv_run_refuse_to_enqueue(&self->run, &error);
    if (code != BSV_SUCCESS)
        return raise_error(&error);
    self->call.is_lending = bytes >= 0;
    if (bytes <= 0)
        return Py_NewRef(Py_None);
    PyObject *workspace = allocate(self, BSV_UINT8, 1, &bytes);
    bsv_shared_array shared = {0};
    if (workspace && !share(self, workspace, &shared))
        Py_CLEAR(workspace);
    self->call.workspace = shared.data;
    return workspace;
}

static PyObject *bind(PyObject *object, PyObject *arguments) {
    plan_object *self = (plan_object *)object;
    PyObject *export = NULL, *empty = NULL, *given = NULL;
    unsigned long long stream = 0;
    int waits = 0, main_count = 0;
    if (!PyArg_ParseTuple(arguments, "OO!O!Kp", &export, &PyTuple_Type, &empty, &PyTuple_Type,
                          &given, &stream, &waits))
        return NULL;
    let_go(self);
    self->export = Py_NewRef(export);
    self->empty = Py_NewRef(empty);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the libraries give a stream as an integer
    self->call = (bsv_gpu_call){(void *)(uintptr_t)stream, .waits = waits};
    PyObject *results = bind_all(self, given, &main_count);
    PyObject *workspace = results ? prepare(self) : NULL;
    if (!workspace) {
        Py_XDECREF(results);
        return NULL;
    }
    self->is_ready = true;
    const bsv_problem *problem = &self->plan->problem;
    const double flops = (problem->flops + bsv_building_flops(problem)) * (double)self->run.items;
    return Py_BuildValue("NidN", results, main_count, flops, workspace);
}

static PyObject *run(PyObject *object, PyObject *unused) {
    (void)unused;
    plan_object *self = (plan_object *)object;
    const bsv_plan *plan = self->plan;
    if (!self->is_ready)
        return PyErr_Format(PyExc_RuntimeError, "no arrays are bound");
    self->is_ready = false;
    const int64_t earlier_retries = bsv_plan_retries(plan);
    bsv_error error;
    PyThreadState *thread = PyEval_SaveThread();
    const bsv_code code = bsv_run_solve(&self->run, &self->call, &error);
    PyEval_RestoreThread(thread);
    if (code != BSV_SUCCESS)
        return raise_error(&error);
    self->has_run |= self->gpu != BSV_ON_HOST && self->run.items > 0;
    const bool has_sampled = plan->sparse[0] && plan->sparse[0]->analysis.depends_on_sample;
    return Py_BuildValue("ssLOO", bsv_plan_method(plan), bsv_plan_device(plan),
                         (long long)(bsv_plan_retries(plan) - earlier_retries),
                         plan->tally.may_have_failed ? Py_True : Py_False,
                         has_sampled ? Py_True : Py_False);
}

/* Returns what the axes of each result's items run over, for the arrays that were bound last. */
static PyObject *axes(PyObject *object, PyObject *unused) {
    (void)unused;
    const bsv_plan *plan = ((plan_object *)object)->plan;
    const bsv_problem *outcome = bsv_plan_outcome(plan);
    PyObject *found = PyDict_New();
    for (const bsv_result *each = outcome->results;
         found && each < outcome->results + outcome->result_count; each++) {
        const bsv_result_axes own = bsv_axes_of_result(&plan->problem, each);
        bsv_text names = {""};
        for (int axis = 0; axis < own.count; axis++)
            bsv_append(names.text, sizeof names.text, "%s ", bsv_axis_names[own.meanings[axis]]);
        PyObject *text = PyUnicode_FromString(names.text);
        if (!text || PyDict_SetItemString(found, each->name, text) < 0)
            Py_CLEAR(found);
        Py_XDECREF(text);
    }
    return found;
}

static PyObject *interrupt(PyObject *object, PyObject *unused) {
    (void)unused;
    bsv_plan_interrupt(((plan_object *)object)->plan);
    return Py_NewRef(Py_None);
}

/* Python's slots hold functions as pointers to void, which ISO C does not provide for. */
#define SLOT(function) (__extension__(void *)(function))

PyObject *bsv_python_plan_type(void) {
    static PyMethodDef methods[] = {{"inputs", inputs, METH_NOARGS, NULL},
                                    {"bind_pattern", bind_pattern, METH_VARARGS, NULL},
                                    {"bind", bind, METH_VARARGS, NULL},
                                    {"run", run, METH_NOARGS, NULL},
                                    {"axes", axes, METH_NOARGS, NULL},
                                    {"release", release, METH_NOARGS, NULL},
                                    {"interrupt", interrupt, METH_NOARGS, NULL},
                                    {0}};
    static PyType_Slot slots[] = {
        {Py_tp_new, SLOT(create)}, {Py_tp_dealloc, SLOT(destroy)}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"batchsolve_python.Plan", sizeof(plan_object), 0, Py_TPFLAGS_DEFAULT,
                               slots};
    return PyType_FromSpec(&spec);
}
