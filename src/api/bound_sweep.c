#include "api/bound_sweep.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "core/stage_values.h"
#include "core/sweep_terms.h"

enum { BASIS, COEFFICIENTS, LATTICE, POINTS, PARTS };
static const char *const part_names[BSV_MOST_SWEEPS][PARTS] = {
    {"basis", "coefficients", "lattice", "points"},
    {"B/basis", "B/coefficients", "B/lattice", "B/points"}};

static bool may_be_sweep(const bsv_operation *operation, int operand) {
    return operand < BSV_MOST_SWEEPS && operation->operands[operand].name &&
           !bsv_is_rhs(operation, operand);
}

static const bsv_bound_array *part_of(bsv_plan *plan, int operand, int part) {
    return bsv_plan_find(plan, part_names[operand][part]);
}

bool bsv_names_sweep_part(const bsv_operation *operation, int operand, const char *name) {
    for (int part = 0; may_be_sweep(operation, operand) && part < PARTS; part++)
        if (*name == *part_names[operand][part] && strcmp(name, part_names[operand][part]) == 0)
            return true;
    return false;
}

bool bsv_has_bound_sweep(bsv_plan *plan, int operand) {
    for (int i = 0; i < plan->array_count; i++)
        if (*plan->arrays[i].name &&
            bsv_names_sweep_part(plan->operation, operand, plan->arrays[i].name))
            return true;
    return false;
}

const bsv_bound_array *bsv_plan_items_of(bsv_plan *plan, int operand) {
    const bsv_bound_array *items = bsv_plan_find(plan, bsv_input_name(plan->operation, operand));
    return items ? items : &plan->sweeps[operand].weights;
}

/* Sets `*weights` to the coefficients or the points, or to a description of the grid. */
static bsv_code find_weights(bsv_plan *plan, int operand, bsv_bound_array *weights,
                             bsv_error *error) {
    const char *const *names = part_names[operand];
    const bsv_bound_array *coefficients = part_of(plan, operand, COEFFICIENTS);
    const bsv_bound_array *points = part_of(plan, operand, POINTS);
    const bool has_grid = plan->request.grid.axes > 0;
    if (part_of(plan, operand, LATTICE) ? coefficients || (!points && !has_grid)
                                        : !coefficients || points)
        return BSV_FAIL(error, BSV_INVALID,
                        "a sweep has either %s, or %s with %s or the option grid",
                        names[COEFFICIENTS], names[LATTICE], names[POINTS]);
    if (coefficients || !has_grid) {
        *weights = coefficients ? *coefficients : *points;
        return BSV_SUCCESS;
    }
    *weights = (bsv_bound_array){"grid", .type = BSV_FLOAT64,
                                 .shape = bsv_point_grid_shape(&plan->request.grid)};
    for (int axis = 0; axis < weights->shape.rank; axis++)
        weights->strides[axis] = 1; /* no axis repeats */
    return BSV_SUCCESS;
}

static bsv_code check_types(const bsv_bound_array *basis, const bsv_bound_array *weights,
                            const bsv_bound_array *lattice, bsv_error *error) {
    if (!lattice && weights->type != basis->type)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s is of type %s, and %s of type %s; expected one type", basis->name,
                        bsv_type_name(basis->type), weights->name, bsv_type_name(weights->type));
    if (lattice && (lattice->type != BSV_FLOAT64 || weights->type != BSV_FLOAT64 ||
                    (basis->type != BSV_COMPLEX64 && basis->type != BSV_COMPLEX128)))
        return BSV_FAIL(
            error, BSV_INVALID,
            "a lattice and its points must be of type float64, and their basis complex");
    return BSV_SUCCESS;
}

bsv_code bsv_bound_sweep_define(bsv_plan *plan, int operand, bsv_type *type, bsv_shape *shape,
                                bsv_error *error) {
    bsv_plan_sweep *own = &plan->sweeps[operand];
    const bsv_bound_array *basis = part_of(plan, operand, BASIS),
                          *lattice = part_of(plan, operand, LATTICE);
    const char *name = plan->operation->operands[operand].name;
    if (!basis || bsv_plan_find(plan, name))
        return BSV_FAIL(error, BSV_INVALID,
                        "parts of a sweep are bound, so %s must be bound and %s not",
                        part_names[operand][BASIS], name);
    const bool is_sparse = plan->sparse[operand];
    bsv_sweep defined = {.grid = lattice ? plan->request.grid : (bsv_point_grid){0}};
    BSV_TRY(find_weights(plan, operand, &own->weights, error));
    BSV_TRY(check_types(basis, &own->weights, lattice, error));
    BSV_TRY(bsv_sweep_define(&defined, &basis->shape,
                             is_sparse || (operand == 0 && plan->request.stages.packed),
                             &own->weights.shape, lattice ? &lattice->shape : NULL, error));
    defined.is_split = is_sparse && plan->request.options.uplo != BSV_UPLO_BOTH &&
                       bsv_type_is_complex(basis->type);
    if (defined.terms != own->sweep.terms || defined.axes != own->sweep.axes ||
        defined.is_split != own->sweep.is_split) {
        bsv_plan_unload(plan);
        own->sweep = defined;
    }
    const bsv_shape batch = bsv_shape_leading(&own->weights.shape, own->weights.shape.rank - 1);
    const bsv_shape term = bsv_shape_trailing(&basis->shape, basis->shape.rank - 1);
    *shape = bsv_shape_join(&batch, &term);
    *type = basis->type;
    return BSV_SUCCESS;
}

bsv_view bsv_view_of_part(const bsv_bound_array *part, bool by_columns) {
    bsv_view view = {part->data, .element_bytes = bsv_type_size(part->type)};
    for (int step = 0; step < part->shape.rank; step++) {
        const int axis = by_columns && step > 0 ? 3 - step : step;
        bsv_view_append(&view, part->shape.dims[axis], part->strides[axis]);
    }
    return view;
}

/* Sets `*packed` to a new copy of a part in host memory, and `*bytes` to its size. */
static bsv_code copy_table(const bsv_bound_array *array, bool by_columns,
                           const bsv_gpu_backend *backend, void **packed, int64_t *bytes,
                           bsv_error *error) {
    bsv_view_copy_job job = {bsv_view_of_part(array, by_columns),
                             .count = bsv_shape_count(&array->shape)};
    bsv_memory_place place = {.host_reaches = true};
    if (backend && array->data)
        BSV_TRY(backend->locate(array->data, &place, error));
    if ((!array->data && job.count > 0) || !place.host_reaches)
        return BSV_FAIL(error, BSV_INVALID, "the array %s must be in host memory", array->name);
    *bytes = bsv_mul(job.count, job.view.element_bytes);
    if (*bytes > bsv_host_memory() / 4 || bsv_view_span(&job.view) == BSV_TOO_LARGE)
        return BSV_FAIL(error, BSV_INVALID, "the array %s is too large to copy", array->name);
    BSV_TRY(bsv_allocate(*bytes, packed, error));
    job.packed = *packed;
    if (job.count > 0)
        bsv_view_copy(&job);
    return BSV_SUCCESS;
}

static bsv_code read_term(void *context, int64_t term, void *values, bsv_error *error) {
    (void)error;
    const bsv_plan_sweep *own = context;
    const int64_t bytes = own->stored_bytes / own->sweep.terms;
    memcpy(values, (char *)own->stored + term * bytes, (size_t)bytes);
    return BSV_SUCCESS;
}

/* `copies` receives the basis and the lattice. Those that the plan keeps are set to NULL again. */
static bsv_code load(bsv_plan *plan, int operand, const bsv_gpu_backend *backend, void *copies[2],
                     bsv_error *error) {
    bsv_plan_sweep *own = &plan->sweeps[operand];
    const bsv_bound_array *basis = part_of(plan, operand, BASIS),
                          *lattice = part_of(plan, operand, LATTICE);
    const bool is_sparse = plan->sparse[operand], has_matrices = basis->shape.rank == 3;
    int64_t bytes[2] = {0};
    BSV_TRY(copy_table(basis, has_matrices && plan->problem.options.column_major, backend,
                       &copies[0], &bytes[0], error));
    if (lattice)
        BSV_TRY(copy_table(lattice, false, backend, &copies[1], &bytes[1], error));
    if (own->stored && own->stored_bytes == bytes[0] &&
        memcmp(own->stored, copies[0], (size_t)bytes[0]) == 0 &&
        (!lattice || memcmp(own->sweep.lattice, copies[1], (size_t)bytes[1]) == 0))
        return BSV_SUCCESS;
    bsv_plan_drop_engine(plan);
    bsv_sweep_free(&own->sweep);
    free(own->stored);
    own->stored = copies[0];
    own->stored_bytes = bytes[0];
    own->sweep.lattice = copies[1];
    copies[0] = copies[1] = NULL;
    const bsv_term_source terms = {read_term, own,
                                   bsv_shape_count(&basis->shape) / own->sweep.terms,
                                   is_sparse ? &plan->sparse[operand]->gather : NULL};
    const bsv_code code = bsv_sweep_load(&own->sweep, &plan->problem, operand, &terms, error);
    if (code != BSV_SUCCESS)
        bsv_plan_unload(plan);
    return code;
}

bsv_code bsv_bound_sweeps_load(bsv_plan *plan, const bsv_gpu_backend *backend, bsv_error *error) {
    for (int i = 0; i < BSV_MOST_SWEEPS; i++) {
        if (plan->problem.operands[i].sweep != &plan->sweeps[i].sweep)
            continue;
        void *copies[2] = {NULL, NULL};
        const bsv_code code = load(plan, i, backend, copies, error);
        free(copies[0]);
        free(copies[1]);
        BSV_TRY(code);
    }
    return BSV_SUCCESS;
}
