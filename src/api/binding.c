#include "api/binding.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "api/bound_sweep.h"
#include "core/groups.h"
#include "core/kept_results.h"
#include "core/pattern_form.h"
#include "core/stage_values.h"
#include "core/stages.h"
#include "core/summation.h"

bool bsv_names_input(const bsv_operation *operation, const char *name) {
    for (int i = 0; i < BSV_MAX_INPUTS; i++) {
        const char *own = bsv_input_name(operation, i);
        if (own &&
            ((*own == *name && strcmp(own, name) == 0) || bsv_names_sweep_part(operation, i, name)))
            return true;
    }
    return false;
}

static bsv_code bind(bsv_plan *plan, const char *name, bsv_bound_array *array, const int64_t *shape,
                     const int64_t *strides, bsv_error *error) {
    const int rank = array->shape.rank;
    if (!plan || !name || !*name || strlen(name) >= sizeof array->name)
        return BSV_FAIL(error, BSV_INVALID, "the plan is NULL, or the name is that of no array");
    if ((unsigned)array->type > BSV_INT64)
        return BSV_FAIL(error, BSV_INVALID, "the type of %s is %d; expected one of bsv_type", name,
                        (int)array->type);
    if (rank > 0 && !shape)
        return BSV_FAIL(error, BSV_INVALID, "the shape of %s is NULL", name);
    if (rank < 0 || rank > BSV_MAX_AXES)
        return BSV_FAIL(error, BSV_INVALID, "%s has %d axes; expected a shape of at most %d", name,
                        rank, BSV_MAX_AXES);
    int64_t packed_stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        if (shape[axis] < 0)
            return BSV_FAIL(error, BSV_INVALID, "an axis of %s has a negative length", name);
        array->shape.dims[axis] = shape[axis];
        array->strides[axis] = strides ? strides[axis] : packed_stride;
        packed_stride = bsv_mul(packed_stride, shape[axis]);
    }
    bsv_bound_array *place = bsv_plan_find(plan, name);
    if (!place)
        place = bsv_plan_find(plan, "");
    if (!place && plan->array_count < BSV_MOST_ARRAYS)
        place = &plan->arrays[plan->array_count++];
    if (!place)
        return BSV_FAIL(error, BSV_INVALID, "more arrays are bound than an operation has");
    memcpy(array->name, name, strlen(name) + 1);
    *place = *array;
    if (bsv_names_input(plan->operation, name))
        plan->is_defined = false;
    return BSV_SUCCESS;
}

bsv_code bsv_plan_bind(bsv_plan *plan, const char *name, const void *data, bsv_type type, int rank,
                       const int64_t *shape, const int64_t *strides, bsv_error *error) {
    bsv_bound_array array = {.data = (void *)data, .type = type, .shape.rank = rank};
    bsv_error own;
    return bsv_report(bind(plan, name, &array, shape, strides, &own), &own, error);
}

void bsv_plan_unbind(bsv_plan *plan, const char *name) {
    bsv_bound_array *array = plan && name ? bsv_plan_find(plan, name) : NULL;
    if (!array)
        return;
    if (bsv_names_input(plan->operation, name))
        plan->is_defined = false;
    *array->name = '\0';
}

/* Changes `*shape` from that of a sparse operand's values to that of the matrices that they stand
 * for. */
static bsv_code expand_shape(const bsv_plan_pattern *sparse, const char *name, bsv_shape *shape,
                             bsv_error *error) {
    const int rank = shape->rank;
    if (rank < 1 || rank == BSV_MAX_AXES || shape->dims[rank - 1] != sparse->stored.indices_length)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has shape %s; expected the pattern's %" PRId64
                        " values in its last axis",
                        name, bsv_shape_text(shape).text, sparse->stored.indices_length);
    shape->dims[rank - 1] = sparse->pattern.rows;
    shape->dims[shape->rank++] = sparse->pattern.columns;
    return BSV_SUCCESS;
}

/* Finds the problem's type and operand count, and each input's shape. `sweeps` receives the sweep
 * of each input that is one. */
static bsv_code read_inputs(bsv_plan *plan, bsv_problem *problem, bsv_shape *shapes,
                            const bsv_sweep **sweeps, bsv_error *error) {
    const bsv_operation *operation = plan->operation;
    bool has_lattice = false;
    for (int i = 0; i < BSV_MAX_OPERANDS && operation->operands[i].name; i++) {
        const char *name = operation->operands[i].name;
        const bsv_bound_array *array = bsv_plan_find(plan, name);
        bsv_type type = BSV_FLOAT32;
        if (bsv_has_bound_sweep(plan, i)) {
            BSV_TRY(bsv_bound_sweep_define(plan, i, &type, &shapes[i], error));
            sweeps[i] = &plan->sweeps[i].sweep;
            has_lattice |= sweeps[i]->axes > 0;
        } else if (array) {
            type = array->type;
            shapes[i] = array->shape;
        } else if (operation->operands[i].is_optional) {
            break;
        } else {
            return BSV_FAIL(error, BSV_INVALID, "%s needs the input %s, which is not bound",
                            operation->name, name);
        }
        if ((int)type >= BSV_TYPE_COUNT || (i > 0 && type != problem->type))
            return BSV_FAIL(error, BSV_INVALID,
                            "%s is of type %s; all inputs must have one floating-point type", name,
                            bsv_type_name(type));
        problem->type = type;
        problem->operand_count++;
    }
    if (plan->request.grid.axes > 0 && !has_lattice)
        return BSV_FAIL(error, BSV_INVALID,
                        "grid gives the points of a sweep with a lattice, and no input is one");
    if (plan->sparse[0] && plan->request.stages.packed)
        return BSV_FAIL(error, BSV_INVALID,
                        "packed is for a dense triangle; for a sparse one, give uplo");
    for (int i = 0; i < problem->operand_count; i++)
        if (plan->sparse[i])
            BSV_TRY(expand_shape(plan->sparse[i], operation->operands[i].name, &shapes[i], error));
    return BSV_SUCCESS;
}

/* Describes the arrays that are bound for the stages, and writes their shapes. */
static bsv_code read_stage_inputs(bsv_plan *plan, bsv_problem *problem, bsv_shape *shapes,
                                  bsv_error *error) {
    const bsv_stage_options *asked = &problem->stages.asked;
    const char *const as_option[BSV_MAX_INPUTS] = {[BSV_SCALE] = asked->scale.text,
                                                   [BSV_SHIFT] = asked->shift.text,
                                                   [BSV_PROJECT] = asked->project};
    for (int i = BSV_FIRST_STAGE_INPUT; i < BSV_MAX_INPUTS; i++) {
        const char *name = bsv_stage_input_name(i);
        const bsv_bound_array *array = bsv_plan_find(plan, name);
        if (!array)
            continue;
        if (as_option[i])
            return BSV_FAIL(error, BSV_INVALID, "%s is both an option and an array", name);
        if ((i == BSV_PROJECT || i == BSV_ROW_WEIGHTS) &&
            !bsv_operation_takes(plan->operation, name))
            return BSV_FAIL(error, BSV_INVALID, "%s takes no %s", plan->operation->name, name);
        if ((int)array->type >= BSV_TYPE_COUNT && i != BSV_MASK && i != BSV_SIZES)
            return BSV_FAIL(error, BSV_INVALID, "%s is of type %s; expected a floating-point type",
                            name, bsv_type_name(array->type));
        problem->operands[i] = (bsv_operand){.is_given = true, .type = array->type};
        shapes[i] = array->shape;
    }
    return BSV_SUCCESS;
}

/* Gives the problem any pattern, in the form that it needs. */
static bsv_code take_pattern(bsv_plan *plan, bsv_problem *problem, bsv_error *error) {
    if (!bsv_plan_patterns_suit(plan->sparse, problem)) {
        bsv_plan_unload(plan);
        BSV_TRY(bsv_plan_patterns_prepare(plan->sparse, problem, error));
    }
    bsv_plan_pattern *sparse = plan->sparse[0];
    if (sparse && sparse->form != BSV_EXPANDED) {
        problem->pattern = &sparse->pattern;
        problem->analysis = &sparse->analysis;
    }
    return BSV_SUCCESS;
}

/* Defines the problem from `shapes`, which have rows before columns. bsv_problem_define expects the
 * shapes that a packed batch stores, so for column-major order the axes of each matrix are swapped
 * first. Whether the last two axes of b are a matrix is found by a trial definition in row-major
 * order. */
static bsv_code define_in_order(bsv_problem *problem, bsv_shape *shapes, bsv_shape *batch,
                                bsv_error *error) {
    if (problem->options.column_major) {
        bsv_problem by_rows = *problem;
        by_rows.options.column_major = false;
        BSV_TRY(bsv_staged_problem_define(&by_rows, shapes, batch, error));
        for (BSV_EACH_INPUT(i, problem)) {
            const bsv_shape *own = &by_rows.operands[i].batch;
            bsv_shape item = bsv_shape_trailing(&shapes[i], shapes[i].rank - own->rank);
            item = bsv_shape_reversed(&item);
            shapes[i] = bsv_shape_join(own, &item);
            problem->operands[i].column_major = true;
        }
    }
    return bsv_staged_problem_define(problem, shapes, batch, error);
}

static bool is_one_item(const bsv_bound_array *array, const bsv_operand *operand) {
    for (int axis = 0; axis < operand->batch.rank; axis++)
        if (array->shape.dims[axis] > 1 && array->strides[axis] != 0)
            return false;
    return true;
}

/* Decides which operand is shared. An operand is shared if it has one item, or repeats one with
 * strides of 0, while the other operand has several. A method that is asked for by name may need a
 * matrix for each item, so A is then not made shared merely because of its strides. */
static bsv_code settle_sharing(bsv_plan *plan, bsv_problem *problem, bsv_error *error) {
    const bool *is_declared = plan->request.is_shared;
    if ((is_declared[0] || is_declared[1]) &&
        (problem->operand_count < 2 || is_declared[0] == is_declared[1]))
        return BSV_FAIL(error, BSV_INVALID, "shared-a and shared-b are for one of two operands");
    if (problem->operand_count < 2)
        return BSV_SUCCESS;
    bool is_one[2];
    for (int i = 0; i < 2; i++)
        is_one[i] = is_one_item(bsv_plan_items_of(plan, i), &problem->operands[i]);
    const bool may_share_a = strcmp(bsv_requested_method(&plan->request), "auto") == 0;
    for (int i = 0; i < 2; i++) {
        if (is_declared[i] && !is_one[i])
            return BSV_FAIL(error, BSV_INVALID, "%s is said to be shared, and has several items",
                            plan->operation->operands[i].name);
        problem->operands[i].is_shared |=
            is_declared[i] || (is_one[i] && !is_one[1 - i] && (i > 0 || may_share_a));
    }
    return BSV_SUCCESS;
}

/* Returns whether one engine can serve both problems. Their options and patterns need no
 * comparison, because those do not change within a plan. */
static bool have_same_items(const bsv_problem *a, const bsv_problem *b) {
    if (a->type != b->type || a->operand_count != b->operand_count)
        return false;
    for (int i = 0; i < BSV_MAX_INPUTS; i++) {
        const bsv_operand *x = &a->operands[i], *y = &b->operands[i];
        if (x->rows != y->rows || x->columns != y->columns || x->is_shared != y->is_shared ||
            x->sweep != y->sweep || x->is_given != y->is_given || x->type != y->type)
            return false;
    }
    return true;
}

/* Sets how well the matrices are known, from the way that they are made. */
static void settle_epsilons(bsv_problem *problem, const bsv_sweep *const *sweeps) {
    const int inverted = bsv_inverted_operand(problem);
    if (inverted == 0 && problem->stages.asked.gram) /* the product is not rounded as X was */
        problem->options.matrix_epsilon = 0;
    const bsv_operand *offset = &problem->operands[BSV_OFFSET];
    if (offset->is_given && !bsv_type_is_double(offset->type)) {
        problem->options.input_epsilon = FLT_EPSILON;
        if (inverted == 0)
            problem->options.matrix_epsilon = FLT_EPSILON;
    }
    problem->options.is_rounded = sweeps[0] != NULL;
    if (inverted >= 0 && sweeps[inverted])
        problem->options.matrix_epsilon =
            BSV_SWEEP_RCOND_EPSILONS *
            fmax(bsv_type_epsilon(problem->type), problem->options.matrix_epsilon);
}

static bsv_code define_problem(bsv_plan *plan, bsv_error *error) {
    bsv_problem problem = {
        plan->operation, .options = plan->request.options,
        .stages = {plan->request.stages, plan->rows, .row_count = plan->row_count}};
    bsv_shape shapes[BSV_MAX_INPUTS] = {{0}};
    const bsv_sweep *sweeps[BSV_MAX_OPERANDS] = {NULL};
    BSV_TRY(read_inputs(plan, &problem, shapes, sweeps, error));
    BSV_TRY(read_stage_inputs(plan, &problem, shapes, error));
    BSV_TRY(bsv_check_padded_source(
        &problem, !plan->sparse[0] && !plan->sparse[1] && !sweeps[0] && !sweeps[1], error));
    BSV_TRY(take_pattern(plan, &problem, error));
    problem.stages.coordinates = sweeps[0] ? sweeps[0]->axes : 0;
    settle_epsilons(&problem, sweeps);
    BSV_TRY(define_in_order(&problem, shapes, &plan->batch, error));
    BSV_TRY(settle_sharing(plan, &problem, error));
    if (bsv_batch_bytes(&problem, 1) == BSV_TOO_LARGE)
        return BSV_FAIL(error, BSV_INVALID, "one item is too large for 64-bit sizes");
    for (int i = 0; i < problem.operand_count; i++) {
        problem.operands[i].sweep = sweeps[i];
        problem.operands[i].has_term_sizes =
            sweeps[i] && i == bsv_inverted_operand(&problem) && !(i == 0 && problem.stages.builds);
        if (plan->sparse[i] && plan->sparse[i]->needs_gather && !sweeps[i])
            problem.operands[i].sweep = &plan->sparse[i]->gathering;
    }
    if (!have_same_items(&problem, &plan->problem))
        bsv_plan_unload(plan);
    plan->problem = problem;
    if (problem.stages.sums)
        plan->summed = bsv_as_summed(&problem);
    return BSV_SUCCESS;
}

/* Sets the batch shape of the program's plan. Its problem is already defined, and each of its
 * operands has one batch axis. */
static void take_fixed_batch(bsv_plan *plan) {
    for (BSV_EACH_INPUT(i, &plan->problem)) {
        bsv_operand *operand = &plan->problem.operands[i];
        operand->batch =
            bsv_shape_leading(&bsv_plan_find(plan, bsv_input_name(plan->operation, i))->shape, 1);
        if (!operand->is_shared)
            plan->batch = operand->batch;
    }
}

bsv_code bsv_plan_define(bsv_plan *plan, bsv_error *error) {
    if (!plan)
        return BSV_FAIL(error, BSV_INVALID, "the plan is NULL");
    if (plan->is_defined)
        return BSV_SUCCESS;
    if (plan->is_fixed)
        take_fixed_batch(plan);
    else
        BSV_TRY(define_problem(plan, error));
    plan->result_batch = bsv_shape_of_sums(&plan->problem.stages.summation, &plan->batch);
    const bsv_problem *problem = bsv_plan_outcome(plan);
    for (int i = 0; i < problem->result_count; i++)
        plan->result_names[problem->results[i].place] = problem->results[i].name;
    const char **last = plan->result_names + problem->result_count;
    last[0] = "status";
    last[1] = problem->options.no_check ? NULL : "residual";
    last[2] = NULL;
    plan->is_defined = true;
    return BSV_SUCCESS;
}

/* Writes the description of the result `name`, which may also be "status" or "residual", to
 * `*result`. Returns false if the problem has no such result. */
static bool find_result(const bsv_problem *problem, const char *name, bsv_result *result) {
    for (int i = 0; i < problem->result_count; i++)
        if (strcmp(problem->results[i].name, name) == 0) {
            *result = problem->results[i];
            return true;
        }
    const bool is_status = strcmp(name, "status") == 0;
    *result = (bsv_result){.type = is_status ? BSV_UINT8 : BSV_FLOAT32};
    return is_status || (strcmp(name, "residual") == 0 && !problem->options.no_check);
}

static bsv_code describe(bsv_plan *plan, const char *name, bsv_type *type, int *rank,
                         int64_t *shape, bsv_error *error) {
    if (!name || !type || !rank || !shape)
        return BSV_FAIL(error, BSV_INVALID, "the name, or a place for the description, is NULL");
    BSV_TRY(bsv_plan_define(plan, error));
    bsv_result result;
    if (!find_result(bsv_plan_outcome(plan), name, &result))
        return BSV_FAIL(error, BSV_INVALID, "%s has no result %s with these options",
                        plan->operation->name, name);
    const bsv_shape item = bsv_shape_by_rows(&plan->problem, &result);
    if (plan->result_batch.rank + item.rank > BSV_MAX_AXES)
        return BSV_FAIL(error, BSV_INVALID, "%s would have more than %d axes", name, BSV_MAX_AXES);
    const bsv_shape whole =
        result.derivation == BSV_AS_EDGES ? item : bsv_shape_join(&plan->result_batch, &item);
    *type = result.type;
    *rank = whole.rank;
    memcpy(shape, whole.dims, (size_t)whole.rank * sizeof *shape);
    return BSV_SUCCESS;
}

bsv_code bsv_plan_describe(bsv_plan *plan, const char *name, bsv_type *type, int *rank,
                           int64_t shape[BSV_MAX_AXES], bsv_error *error) {
    bsv_error own;
    return bsv_report(describe(plan, name, type, rank, shape, &own), &own, error);
}

static bsv_code list_results(bsv_plan *plan, const char *const **names, int *main_count,
                             bsv_error *error) {
    if (!names || !main_count)
        return BSV_FAIL(error, BSV_INVALID, "a place for the list of results is NULL");
    BSV_TRY(bsv_plan_define(plan, error));
    *names = plan->result_names;
    *main_count = 0;
    for (int i = 0; i < bsv_plan_outcome(plan)->result_count; i++)
        *main_count += !bsv_plan_outcome(plan)->results[i].is_extra;
    return BSV_SUCCESS;
}

bsv_code bsv_plan_list_results(bsv_plan *plan, const char *const **names, int *main_count,
                               bsv_error *error) {
    bsv_error own;
    return bsv_report(list_results(plan, names, main_count, &own), &own, error);
}
