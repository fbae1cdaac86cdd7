/* A view presents a caller's array, which may have any strides, as one sequence of elements in the
 * order of a packed batch. This file is plain C, so that the kernels can include it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "batchsolve.h"

/* The axes of a view, outermost first. Neighbouring axes are merged where their strides allow it,
 * and axes of length 1 are left out. */
typedef struct {
    char *data; /* the first element */
    int64_t element_bytes;
    int rank; /* the number of axes */
    int64_t lengths[BSV_MAX_AXES];
    int64_t strides[BSV_MAX_AXES]; /* in elements; 0 repeats, and a negative one goes backwards */
} bsv_view;

/* Adds an axis after the last axis of `view`. `stride` is in elements. */
void bsv_view_append(bsv_view *view, int64_t length, int64_t stride);

/* Returns whether the elements follow each other in memory, with no gaps. */
bool bsv_view_is_packed(const bsv_view *view);

/* Returns the bytes from the element with the lowest address to the end of that with the highest,
 * or BSV_TOO_LARGE on overflow. */
int64_t bsv_view_span(const bsv_view *view);

/* Returns whether two elements of the view may share memory. For intricate strides it can return
 * true although they do not. */
bool bsv_view_overlaps_itself(const bsv_view *view);

/* Returns whether two views may share memory. For intricate strides it can return true although
 * they do not. */
bool bsv_views_overlap(const bsv_view *a, const bsv_view *b);

/* The description of a copy between part of a view and packed memory. */
typedef struct {
    bsv_view view;
    int64_t first, count; /* the first element of the view that is copied, and how many are */
    void *packed;         /* holds only those `count` elements */
    bool to_view;         /* the direction: from `packed` to the view, or else the reverse */
} bsv_view_copy_job;

/* Carries out a copy within host memory. */
void bsv_view_copy(const bsv_view_copy_job *job);
