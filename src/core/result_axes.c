#include "core/result_axes.h"

#include "core/operation.h"

const char *const bsv_axis_names[] = {"row",        "column",     "side", "mode", "rows",
                                      "projection", "coordinate", "bin",  "edges"};

/* Unless it is like A, a result whose rows can be chosen maps the rows of A or the columns of b to
 * A's columns. */
static bsv_result_axes axes_by_method(const bsv_problem *problem, const bsv_result *result) {
    const int rank = result->shape.rank;
    switch (result->role) {
    case BSV_VALUES:
        return (bsv_result_axes){rank, {BSV_ALONG_VALUES}};
    case BSV_VECTORS_IN_COLUMNS:
        return (bsv_result_axes){rank, {BSV_ALONG_ROWS, BSV_ALONG_VALUES}};
    case BSV_VECTORS_IN_ROWS:
        return (bsv_result_axes){rank, {BSV_ALONG_VALUES, BSV_ALONG_COLUMNS}};
    default:
        break;
    }
    if (!result->has_rows || result->is_like_a)
        return (bsv_result_axes){rank, {BSV_ALONG_ROWS, BSV_ALONG_COLUMNS}};
    const bool has_sides = bsv_is_rhs(problem->operation, 1);
    const bsv_axis_meaning unknowns =
        bsv_transposes_a(problem) ? BSV_ALONG_ROWS : BSV_ALONG_COLUMNS;
    return (bsv_result_axes){rank, {unknowns, has_sides ? BSV_ALONG_SIDES : BSV_ALONG_ROWS}};
}

static bsv_result_axes axes_as_kept(const bsv_problem *problem, const bsv_result *result) {
    const int rank = result->shape.rank;
    const bool is_given = problem->operands[BSV_PROJECT].is_given;
    switch (result->derivation) {
    case BSV_AS_QUADRATIC:
    case BSV_AS_RSS:
        return (bsv_result_axes){rank, {BSV_ALONG_SIDES}};
    case BSV_AS_PROJECTIONS:
        return (bsv_result_axes){
            rank, {is_given ? BSV_ALONG_PROJECTIONS : BSV_ALONG_ROWS, BSV_ALONG_VALUES}};
    case BSV_AS_GRADIENT:
        return (bsv_result_axes){rank, {BSV_ALONG_COORDINATES, BSV_ALONG_VALUES}};
    case BSV_AS_CURVATURE:
        return (bsv_result_axes){rank,
                                 {BSV_ALONG_COORDINATES, BSV_ALONG_COORDINATES, BSV_ALONG_VALUES}};
    default:
        break;
    }
    bsv_result_axes axes = axes_by_method(problem, result);
    if (result->has_rows && problem->stages.rows)
        axes.meanings[0] = BSV_ALONG_CHOSEN_ROWS;
    return axes;
}

bsv_result_axes bsv_axes_of_result(const bsv_problem *problem, const bsv_result *result) {
    if (result->derivation == BSV_AS_EDGES || result->shape.rank == 0)
        return (bsv_result_axes){result->shape.rank, {BSV_ALONG_EDGES}};
    if (!problem->stages.sums)
        return axes_as_kept(problem, result);
    bsv_result_axes axes = axes_as_kept(problem, &problem->results[result->source]);
    axes.count = result->shape.rank;
    if (result->derivation == BSV_AS_BINS)
        axes.meanings[axes.count - 1] = BSV_ALONG_BINS;
    return axes;
}
