#include "core/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

void bsv_view_append(bsv_view *view, int64_t length, int64_t stride) {
    if (length == 1)
        return;
    int64_t whole_axis = 0;
    const int last = view->rank - 1;
    if (last >= 0 && !__builtin_mul_overflow(length, stride, &whole_axis) &&
        view->strides[last] == whole_axis) {
        view->lengths[last] = bsv_mul(view->lengths[last], length);
        view->strides[last] = stride;
        return;
    }
    view->lengths[view->rank] = length;
    view->strides[view->rank++] = stride;
}

bool bsv_view_is_packed(const bsv_view *view) {
    return view->rank == 0 || (view->rank == 1 && view->strides[0] == 1);
}

/* Returns the distance in bytes between neighbours along an axis. */
static int64_t step_bytes(const bsv_view *view, int axis) {
    const int64_t stride = view->strides[axis];
    return stride == INT64_MIN ? BSV_TOO_LARGE : bsv_mul(llabs(stride), view->element_bytes);
}

/* Returns the bytes spanned by the axes whose steps are at most `longest_step`, leaving out the
 * axis `skipped`. */
static int64_t inner_span(const bsv_view *view, int64_t longest_step, int skipped) {
    int64_t bytes = view->element_bytes;
    for (int axis = 0; axis < view->rank; axis++)
        if (axis != skipped && step_bytes(view, axis) <= longest_step)
            bytes = bsv_add(bytes, bsv_mul(view->lengths[axis] - 1, step_bytes(view, axis)));
    return bytes;
}

int64_t bsv_view_span(const bsv_view *view) {
    return inner_span(view, BSV_TOO_LARGE, -1);
}

bool bsv_view_overlaps_itself(const bsv_view *view) {
    for (int axis = 0; axis < view->rank; axis++)
        if (step_bytes(view, axis) < inner_span(view, step_bytes(view, axis), axis))
            return true;
    return false;
}

static uintptr_t lowest_address(const bsv_view *view) {
    uintptr_t address = (uintptr_t)view->data;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->strides[axis] < 0)
            address -= (uintptr_t)((view->lengths[axis] - 1) * step_bytes(view, axis));
    return address;
}

/* Takes memory as a row of records of `period` bytes, and returns the bytes that the view spans in
 * each. The result exceeds `period` if the view does not repeat with that period. */
static int64_t span_within_record(const bsv_view *view, int64_t period) {
    int64_t bytes = view->element_bytes;
    for (int axis = 0; axis < view->rank; axis++)
        if (step_bytes(view, axis) % period != 0)
            bytes = bsv_add(bytes, bsv_mul(view->lengths[axis] - 1, step_bytes(view, axis)));
    return bytes;
}

/* Two views whose spans meet still do not overlap if they are different fields of one array of
 * records. Each step of `a` is tried as the size of such a record. */
bool bsv_views_overlap(const bsv_view *a, const bsv_view *b) {
    if (lowest_address(a) > lowest_address(b))
        return bsv_views_overlap(b, a);
    const uintptr_t distance = lowest_address(b) - lowest_address(a);
    if (distance >= (uintptr_t)bsv_view_span(a))
        return false;
    for (int axis = 0; axis < a->rank; axis++) {
        const int64_t period = step_bytes(a, axis);
        if (period == 0)
            continue;
        const int64_t offset = (int64_t)distance % period;
        if (span_within_record(a, period) <= offset &&
            span_within_record(b, period) <= period - offset)
            return false;
    }
    return true;
}

/* Returns the address of the element that has that `number` in the view's sequence. */
static char *element_address(const bsv_view *view, int64_t number) {
    int64_t offset = 0;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        offset += number % view->lengths[axis] * view->strides[axis];
        number /= view->lengths[axis];
    }
    return view->data + offset * view->element_bytes;
}

static inline void copy_elements(char *to, int64_t to_step, const char *from, int64_t from_step,
                                 int64_t count, size_t size) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

/* Copies `count` elements of `size` bytes, with steps that are in bytes too. The common sizes are
 * passed on as constants, so that the compiler copies each element with one instruction. */
static void copy_run(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                     int64_t size) {
    if (to_step == size && from_step == size)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 4)
        copy_elements(to, to_step, from, from_step, count, 4);
    else if (size == 8)
        copy_elements(to, to_step, from, from_step, count, 8);
    else if (size == 16)
        copy_elements(to, to_step, from, from_step, count, 16);
    else
        copy_elements(to, to_step, from, from_step, count, (size_t)size);
}

/* The elements are copied in runs along the last axis. */
void bsv_view_copy(const bsv_view_copy_job *job) {
    const bsv_view *view = &job->view;
    const int64_t size = view->element_bytes;
    const int64_t length = view->rank > 0 ? view->lengths[view->rank - 1] : 1;
    const int64_t step = view->rank > 0 ? view->strides[view->rank - 1] * size : size;
    for (int64_t done = 0; done < job->count;) {
        const int64_t number = job->first + done;
        const int64_t run = bsv_min(length - number % length, job->count - done);
        char *strided = element_address(view, number), *packed = (char *)job->packed + done * size;
        if (job->to_view)
            copy_run(strided, step, packed, size, run, size);
        else
            copy_run(packed, size, strided, step, run, size);
        done += run;
    }
}
