/* The options that say how a batch is solved. A new option needs a member in bsv_solver_request or
 * bsv_options, and a row in bsv_solver_options. The program, YAML, C, Python and the record in an
 * output then all have it. */
#pragma once

#include "core/option_parser.h"
#include "core/point_grid.h"

/* The values of those options. Zero is the default of every member. */
typedef struct {
    bsv_options options;
    bsv_stage_options stages;
    bsv_order order;
    bsv_point_grid grid;
    const char *method; /* its name, or NULL for "auto" */
    bsv_device device;
    int64_t threads;
    /* Only the library has the remaining options. */
    int64_t gpu;
    bool is_shared[2];       /* for A and for b: one item serves the whole batch */
    bool was_made_in_single; /* the matrices were widened from single precision */
} bsv_solver_request;

/* The table of options, whose rows fill a bsv_solver_request. It ends with a row without a name. */
extern const bsv_option bsv_solver_options[];

/* Returns the name of the method that was asked for, or "auto". */
static inline const char *bsv_requested_method(const bsv_solver_request *request) {
    return request->method ? request->method : "auto";
}
