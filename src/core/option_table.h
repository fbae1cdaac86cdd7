/* The options that say how a batch is solved. A new one needs a member here or in bsv_options, and
 * a row in the table. The program, YAML, C, Python and an output's record then all have it. */
#pragma once

#include "core/option_parser.h"

/* Zero is the default of every member. */
typedef struct {
    bsv_options options;
    bsv_order order;
    const char *method;
    bsv_device device;
    int64_t threads;
    /* These are for the library alone. */
    int64_t gpu;
    bool is_shared[2];
    bool was_made_in_single;
} bsv_solver_request;

/* The rows fill a bsv_solver_request. The table is closed by one without a name. */
extern const bsv_option bsv_solver_options[];

/* The name of the method that is asked for, or "auto". */
static inline const char *bsv_requested_method(const bsv_solver_request *request) {
    return request->method ? request->method : "auto";
}
