/* The kernels of the method `lanczos` on the GPU, which finds the lowest pairs of sparse matrices.
 * The words are those of the CPU's method in sparse/, which is its retry. All arrays are on the
 * GPU.
 *
 * Each item has a *search*, which names its next *task*. A launcher does one kind of task for all
 * items that ask for it. So an item's arithmetic does not depend on what the others need. */
#pragma once

#include "cuda/device/packed.h"
#include "linalg/found_pairs.h"
#include "linalg/gpu/frontal.h"
#include "ops/eigh/op.h"

#ifdef __cplusplus
extern "C" {
#endif

/* In the order in which the host takes them up. Items that wait for a costly task thereby do it
 * together. */
typedef enum {
    BSV_PROJECT_AGAIN, /* the new block is not yet orthonormal */
    BSV_ADD_RANDOM_BLOCK,
    BSV_ADD_BLOCK,
    BSV_FIND_RITZ_PAIRS,
    BSV_MEASURE_PAIRS,
    BSV_FACTOR_MATRIX,
    BSV_SEARCH_ENDED
} bsv_mode_task;

/* What a matrix is factored for. */
typedef enum { BSV_TO_TEST_B, BSV_TO_ITERATE, BSV_TO_COUNT } bsv_mode_purpose;

typedef struct {
    bsv_mode_task task;
    bsv_mode_purpose purpose;
    int a_power, b_power;
    double coupling; /* the largest sum of a row of B beside its diagonal, when that is 1 */
    double least;    /* Gershgorin's bound of the eigenvalues, or NaN */
    /* The shift of the iteration is base − offset·max(|base|, 1). */
    double base, offset, shift;
    int factorizations, cycles;

    int size;   /* the vectors of the basis, which the new block follows */
    int passes; /* the times that the new block has been projected */
    /* The pairs below a gap, once they have converged, and before that 0. T is then applied to
     * their vectors in place. */
    int found;
    double gap_start, gap;
    int count_tries;
} bsv_mode_search;

typedef struct {
    int64_t count;
    int32_t n, entries;
    const int32_t *row_start, *column, *position; /* as in bsv_pattern */
    bsv_frontal_batch frontal;
    bool *is_wanted; /* of `frontal` */
    int solving_threads;

    /* The operands and results, as they are stored. The `data` of a missing one is NULL. */
    bsv_matrices stored_a, stored_b, values, eigenvectors;
    bsv_outcomes outcomes;
    bsv_options options;
    double hermitian_tolerance;
    double most_residual; /* of a pair in double precision */

    int most_size, kept; /* the vectors of a full basis, and those that a restart keeps */
    /* The numbers from one vector to the next, from one item's `a` or `b` to the next, and from one
     * of `work` to the next. */
    int64_t pitch, entry_pitch, work_pitch;

    /* These have a part for each item, in double precision. */
    bsv_mode_search *searches;
    void *a, *b; /* `b` is NULL for the identity */
    double *mass, *stiffness, *scale;
    void *basis, *weighted; /* V with its new block, and B V, which is `basis` if there is no B */
    void *work;             /* BSV_MODE_BLOCK vectors for frontal solves */
    void *parts;            /* those of each vector of the new block along the basis */
    void *h, *e;            /* as in sparse/lanczos.h; `e` is square, for the last block */
    void *ritz, *staged, *turns;
    double *thetas, *errors;
    int *order; /* of the Ritz pairs, from the largest θ on */
    bsv_found_pair *pairs;
} bsv_mode_batch;

/* The bytes of a rotation in `turns`, and the most rows that `staged` holds. */
enum { BSV_MODE_TURN_BYTES = 64, BSV_MODE_STAGED_ROWS = 512 };

typedef cudaError_t bsv_mode_launcher(const bsv_mode_batch *batch, cudaStream_t stream);

/* Screens and scales the matrices, and starts the searches. */
bsv_mode_launcher bsv_launch_load_pencils;

/* Before and after the frontal factorization of the task BSV_FACTOR_MATRIX. */
bsv_mode_launcher bsv_launch_fill_fronts, bsv_launch_judge_factors;

/* Before and after B times the new block is written to `weighted`, for the searches that have
 * `task`, which is one of the first three. */
cudaError_t bsv_launch_project_block(const bsv_mode_batch *batch, bsv_mode_task task,
                                     cudaStream_t stream);
cudaError_t bsv_launch_normalize_block(const bsv_mode_batch *batch, bsv_mode_task task,
                                       cudaStream_t stream);

bsv_mode_launcher bsv_launch_find_ritz_pairs, bsv_launch_measure_pairs;

#ifdef __cplusplus
}
#endif
