/* A caller's array with any strides, seen as one sequence of elements. The sequence is in the order
 * that a packed batch has them. Plain C, shared with the kernels. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "batchsolve.h"

typedef struct {
    char *data; /* the first element */
    int64_t element_bytes;
    int rank; /* neighbouring axes are merged where their strides allow; none has length 1 */
    int64_t lengths[BSV_MAX_AXES];
    int64_t strides[BSV_MAX_AXES]; /* in elements; 0 repeats, and a negative one goes backwards */
} bsv_view;

/* Adds an axis after the view's last. */
void bsv_view_append(bsv_view *view, int64_t length, int64_t stride);

/* Whether the elements follow each other in memory, with no gaps. */
bool bsv_view_is_packed(const bsv_view *view);

/* The bytes from the lowest element to the end of the highest, or BSV_TOO_LARGE. */
int64_t bsv_view_span(const bsv_view *view);

/* Both may say yes for an intricate layout whose elements are in fact apart. */
bool bsv_view_overlaps_itself(const bsv_view *view);
bool bsv_views_overlap(const bsv_view *a, const bsv_view *b);

/* A copy of `count` elements, from the view's element `first` on, to or from packed memory. */
typedef struct {
    bsv_view view;
    int64_t first, count;
    void *packed;
    bool to_view;
} bsv_view_copy_job;

/* For host memory. */
void bsv_view_copy(const bsv_view_copy_job *job);
