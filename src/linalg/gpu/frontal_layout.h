/* The host code that the methods with frontal factors share. */
#pragma once

#include "cuda/implementation.h"
#include "linalg/gpu/frontal.h"

/* Uploads the tree of the problem's analysis, and lays out the factors and updates of that many
 * `matrices` of `type`. The caller sets batch->values. */
bsv_code bsv_frontal_lay_out(const bsv_gpu_context *context, bsv_type type, int halves,
                             int64_t matrices, bsv_frontal_batch *batch, bsv_arena *arena,
                             bsv_error *error);

/* Returns the size of the thread blocks that solve for that many `vectors`. */
int bsv_frontal_threads(const bsv_front_tree *tree, int64_t vectors);
