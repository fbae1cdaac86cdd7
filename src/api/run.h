/* A run solves the arrays that are bound to a plan. Its three steps serve the public functions in
 * api/entry.c, and the Python extension, which allocates the workspace between two of them. */
#pragma once

#include "api/pieces.h"

/* For bsv_run_start: the arrays are said to be in host memory or on some GPU, and that is to be
 * checked. A GPU's number, or BSV_ON_HOST, is taken on trust. */
enum { BSV_ON_HOST = -1, BSV_SAID_ON_HOST = -2, BSV_SAID_ON_GPU = -3 };

/* Checks the bound arrays, which lie at `place`, and sets up `*run`. */
bsv_code bsv_run_start(bsv_run *run, bsv_plan *plan, int place, bsv_error *error);

/* For arrays on a GPU: sets `*bytes` to the size of the workspace that the caller may lend, or to
 * −1 if the method must wait and keeps its own. */
bsv_code bsv_run_measure(bsv_run *run, int64_t *bytes, bsv_error *error);

/* Writes to `error` why the method of a measured run must wait, and returns the error's code. */
bsv_code bsv_run_refuse_to_enqueue(const bsv_run *run, bsv_error *error);

/* Solves the arrays. A call that lends a workspace needs bsv_run_measure first, and one that does
 * not wait must lend. The workspace may have any alignment. */
bsv_code bsv_run_solve(bsv_run *run, const bsv_gpu_call *call, bsv_error *error);
