#include "api/arrays.h"

#include <inttypes.h>
#include <string.h>

#include "api/binding.h"
#include "api/bound_sweep.h"
#include "core/stage_values.h"

/* Completes `*array` from a bound array. `own_batch_rank` is how many of its axes are batch axes,
 * which stand for the last of the batch. In an input, the axes that are summed over go last. */
static void add_array(const bsv_plan *plan, const bsv_bound_array *bound, int own_batch_rank,
                      bsv_run_array *array) {
    const bsv_shape *shape = &bound->shape,
                    *batch = array->is_input ? &plan->batch : &plan->result_batch;
    const uint32_t summed = array->is_input ? plan->problem.stages.summation.axes : 0;
    bsv_view *view = &array->view;
    *view = (bsv_view){bound->data, .element_bytes = bsv_type_size(bound->type)};
    for (uint32_t is_summed = 0; !array->is_shared && is_summed <= (summed != 0); is_summed++)
        for (int axis = 0; axis < batch->rank; axis++) {
            const int own = axis - (batch->rank - own_batch_rank);
            const bool is_broadcast = own < 0 || shape->dims[own] == 1;
            if ((summed >> axis & 1) == is_summed)
                bsv_view_append(view, batch->dims[axis], is_broadcast ? 0 : bound->strides[own]);
        }
    const bool goes_by_columns = plan->problem.options.column_major;
    array->item_elements = 1;
    for (int step = own_batch_rank; step < shape->rank; step++) {
        const int axis = goes_by_columns ? own_batch_rank + shape->rank - 1 - step : step;
        bsv_view_append(view, shape->dims[axis], bound->strides[axis]);
        array->item_elements *= shape->dims[axis];
    }
    array->name = bound->label ? bound->label : bound->name;
    array->is_bound = true;
    array->is_direct = bsv_view_is_packed(view) || array->item_elements == 0;
}

static bsv_code add_result(bsv_plan *plan, const bsv_result *result, bsv_run_array *array,
                           bsv_error *error) {
    const bsv_bound_array *bound = bsv_plan_find(plan, result->name);
    *array = (bsv_run_array){result->name,
                             {.element_bytes = bsv_type_size(result->type)},
                             .item_elements = bsv_shape_count(&result->shape),
                             .is_shared = result->derivation == BSV_AS_EDGES};
    if (!bound && result->is_extra)
        return BSV_SUCCESS;
    if (!bound)
        return BSV_FAIL(error, BSV_INVALID, "the result %s is not bound", result->name);
    bsv_type type = result->type;
    bsv_shape shape = {0};
    BSV_TRY(bsv_plan_describe(plan, result->name, &type, &shape.rank, shape.dims, error));
    if (bound->type != type || !bsv_shape_equal(&bound->shape, &shape))
        return BSV_FAIL(error, BSV_INVALID, "%s is %s of shape %s; expected %s of shape %s",
                        result->name, bsv_type_name(bound->type),
                        bsv_shape_text(&bound->shape).text, bsv_type_name(type),
                        bsv_shape_text(&shape).text);
    add_array(plan, bound, array->is_shared ? 0 : plan->result_batch.rank, array);
    return BSV_SUCCESS;
}

/* Refuses an array with an unknown name, so that a misspelt result is not silently left
 * unwritten. */
static bsv_code check_names(const bsv_plan *plan, bsv_error *error) {
    for (const bsv_bound_array *bound = plan->arrays; bound < plan->arrays + plan->array_count;
         bound++) {
        if (!*bound->name)
            continue;
        bool is_known = false;
        for (BSV_EACH_INPUT(i, &plan->problem))
            is_known |= strcmp(bound->name, bsv_input_name(plan->operation, i)) == 0 ||
                        bsv_names_sweep_part(plan->operation, i, bound->name);
        for (const char *const *name = plan->result_names; *name; name++)
            is_known |= strcmp(bound->name, *name) == 0;
        if (!is_known)
            return BSV_FAIL(error, BSV_INVALID, "%s has no array %s with these options",
                            plan->operation->name, bound->name);
    }
    return BSV_SUCCESS;
}

static bool has_memory(const bsv_run_array *array) {
    return array->is_bound && array->item_elements > 0;
}

static bsv_code check_memory(const bsv_run_arrays *list, int64_t items, bsv_error *error) {
    for (const bsv_run_array *array = list->arrays; array < list->arrays + list->count; array++) {
        if (!has_memory(array))
            continue;
        if (bsv_view_span(&array->view) == BSV_TOO_LARGE ||
            bsv_mul(array->is_shared ? 1 : items, array->item_elements) == BSV_TOO_LARGE)
            return BSV_FAIL(error, BSV_INVALID, "the array %s is too large for 64-bit sizes",
                            array->name);
        if (!array->view.data)
            return BSV_FAIL(error, BSV_INVALID, "the array %s is NULL", array->name);
        if (array->is_input)
            continue;
        if (bsv_view_overlaps_itself(&array->view))
            return BSV_FAIL(error, BSV_INVALID, "the strides of %s make its elements overlap",
                            array->name);
        for (const bsv_run_array *other = list->arrays; other < array; other++)
            if (has_memory(other) && bsv_views_overlap(&other->view, &array->view))
                return BSV_FAIL(error, BSV_INVALID, "the arrays %s and %s overlap", other->name,
                                array->name);
    }
    return BSV_SUCCESS;
}

/* A sweep's basis and lattice are not among the arrays of the run, but the next run reads them. */
static bsv_code check_terms(const bsv_plan *plan, const bsv_run_arrays *list, bsv_error *error) {
    if (!plan->problem.operands[0].sweep && !plan->problem.operands[1].sweep)
        return BSV_SUCCESS;
    for (const bsv_bound_array *bound = plan->arrays; bound < plan->arrays + plan->array_count;
         bound++) {
        if (!bsv_names_sweep_part(plan->operation, 0, bound->name) &&
            !bsv_names_sweep_part(plan->operation, 1, bound->name))
            continue;
        const bsv_view view = bsv_view_of_part(bound, false);
        if (bsv_shape_count(&bound->shape) == 0 || bsv_view_span(&view) == BSV_TOO_LARGE)
            continue;
        for (const bsv_run_array *each = list->arrays; each < list->arrays + list->count; each++)
            if (!each->is_input && has_memory(each) && bsv_views_overlap(&each->view, &view))
                return BSV_FAIL(error, BSV_INVALID, "the arrays %s and %s overlap", bound->name,
                                each->name);
    }
    return BSV_SUCCESS;
}

/* Sums of an empty batch still have results, so such a run goes on with the arrays that it has. */
static void clear_empty_arrays(const bsv_plan *plan, bsv_run_arrays *list) {
    const bool has_sums = bsv_shape_count(&plan->result_batch) > 0;
    for (bsv_run_array *array = list->arrays; array < list->arrays + list->count; array++)
        if (array->is_input || (!has_sums && !array->is_shared))
            *array = (bsv_run_array){array->name, .is_input = array->is_input, .is_direct = true};
}

bsv_code bsv_run_arrays_list(bsv_plan *plan, bsv_run_arrays *list, bsv_error *error) {
    static const bsv_result status = {"status", .type = BSV_UINT8};
    static const bsv_result residual = {"residual", BSV_FLOAT32, .is_extra = true};
    const bsv_problem *problem = &plan->problem;
    BSV_TRY(check_names(plan, error));
    list->count = 0;
    for (BSV_EACH_INPUT(i, problem)) {
        bsv_run_array *array = &list->arrays[list->count++];
        *array = (bsv_run_array){.is_input = true, .is_shared = problem->operands[i].is_shared};
        const bsv_sweep *sweep = problem->operands[i].sweep;
        array->is_grid = sweep && sweep->grid.axes > 0 && !plan->is_fixed;
        if (array->is_grid) {
            array->view.element_bytes = sizeof(double);
            array->item_elements = sweep->axes;
        } else {
            add_array(plan, bsv_plan_items_of(plan, i), problem->operands[i].batch.rank, array);
        }
    }
    const bsv_problem *outcome = bsv_plan_outcome(plan);
    for (int i = 0; i < outcome->result_count; i++)
        BSV_TRY(add_result(plan, &outcome->results[i], &list->arrays[list->count++], error));
    BSV_TRY(add_result(plan, &status, &list->arrays[list->count++], error));
    if (!problem->options.no_check)
        BSV_TRY(add_result(plan, &residual, &list->arrays[list->count++], error));
    const int64_t items = bsv_shape_count(&plan->batch);
    if (items == 0 && !problem->stages.sums)
        return BSV_SUCCESS;
    if (items == 0)
        clear_empty_arrays(plan, list);
    BSV_TRY(check_memory(list, items, error));
    return check_terms(plan, list, error);
}

bsv_code bsv_run_arrays_locate(const bsv_run_arrays *list, const bsv_gpu_backend *backend,
                               bool on_gpu, int *gpu, bsv_error *error) {
    *gpu = -1;
    for (const bsv_run_array *each = list->arrays; each < list->arrays + list->count; each++) {
        bsv_memory_place place = {0};
        if (!has_memory(each))
            continue;
        BSV_TRY(backend->locate(each->view.data, &place, error));
        if (!on_gpu && !place.host_reaches)
            return BSV_FAIL(error, BSV_INVALID,
                            "the array %s is in GPU memory; give a stream for `where`", each->name);
        if (on_gpu && (place.gpu < 0 || (*gpu >= 0 && place.gpu != *gpu)))
            return BSV_FAIL(
                error, BSV_INVALID,
                "the array %s is not in the memory of the one GPU; for host arrays give BSV_HOST",
                each->name);
        if (on_gpu && (uintptr_t)each->view.data % (uintptr_t)each->view.element_bytes != 0)
            return BSV_FAIL(error, BSV_INVALID, "the array %s is not aligned to %" PRId64 " bytes",
                            each->name, each->view.element_bytes);
        *gpu = on_gpu ? place.gpu : -1;
    }
    return BSV_SUCCESS;
}

const char *bsv_run_arrays_overlapping(const bsv_run_arrays *list, const bsv_view *view) {
    for (const bsv_run_array *each = list->arrays; each < list->arrays + list->count; each++)
        if (has_memory(each) && bsv_views_overlap(&each->view, view))
            return each->name;
    return NULL;
}
