/* What the axes of each result run over, so that they can be named and cut to an item's size. It
 * follows from the roles in the descriptor, and from how the stages make the result. */
#pragma once

#include "core/problem.h"

/* What an axis of a result runs over. */
typedef enum {
    BSV_ALONG_ROWS,    /* of the matrix that is solved */
    BSV_ALONG_COLUMNS, /* of that matrix */
    BSV_ALONG_SIDES,   /* the columns of b */
    BSV_ALONG_VALUES,
    BSV_ALONG_CHOSEN_ROWS,
    BSV_ALONG_PROJECTIONS, /* the columns of --project */
    BSV_ALONG_COORDINATES, /* of a point */
    BSV_ALONG_BINS,
    BSV_ALONG_EDGES,
    BSV_AXIS_MEANINGS
} bsv_axis_meaning;

/* The most axes of one item of a result. */
enum { BSV_MOST_ITEM_AXES = 3 };

/* The name of an axis that the input gives no name, by its meaning. */
extern const char *const bsv_axis_names[BSV_AXIS_MEANINGS];

/* The meanings of the axes of one item, with rows before columns. */
typedef struct {
    int count;
    bsv_axis_meaning meanings[BSV_MOST_ITEM_AXES];
} bsv_result_axes;

/* Returns the axes of `result`, which is one of those of bsv_as_summed(problem). */
bsv_result_axes bsv_axes_of_result(const bsv_problem *problem, const bsv_result *result);
