/* What the matrix functions X = f(A) share: loading an item, storing its result, and verifying it.
 * Each computes in double precision, and estimates its own error, because a small residual does not
 * prove that a function of a matrix has correct digits (Higham, Functions of Matrices, 2008). */
#pragma once

#include "cpu/implementation.h"
#include "linalg/images.h"

/* One item. Its matrices are n×n, packed and column-major. They are in double precision, and real
 * or complex as the problem is. */
typedef struct {
    const bsv_problem *problem;
    int64_t n;
    void *a, *x;
    double *uncertainty; /* for each entry of A, the error that rounding may have left in it */
    bool is_hermitian;   /* exactly */
    bool checks;         /* a residual is wanted, and an error that may be too large */
    bool estimates;      /* the error is wanted however small it is */
    bsv_arena scratch;
} bsv_function_item;

/* `error` is relative to ‖X‖ in the Frobenius norm. Both numbers are 0 if they were not found. */
typedef struct {
    bsv_status status;
    double residual, error;
} bsv_function_outcome;

typedef struct {
    /* Sets X, and leaves A as it is. */
    bsv_function_outcome (*evaluate)(const bsv_function_item *item);
    /* Returns the bytes that `evaluate` takes from the scratch. */
    int64_t (*scratch_bytes)(int64_t n);
    /* Turns X = f(2^`shift` A) into f(A), or is NULL. It serves an A whose eigenvalues could
     * underflow. */
    void (*undo_shift)(const bsv_function_item *item, int shift);
} bsv_matrix_function;

/* The `variant` of an implementation. */
enum { BSV_COMPUTES_FUNCTION, BSV_VERIFIES_FUNCTION };

/* The two functions of an implementation. The verifier computes X again, and its residual is the
 * relative difference, divided by the factor by which rounding errors grow for that matrix. */
int64_t bsv_function_bytes_d(const bsv_matrix_function *, const bsv_problem *),
    bsv_function_bytes_z(const bsv_matrix_function *, const bsv_problem *);
void bsv_run_function_d(const bsv_matrix_function *, const bsv_problem *, const bsv_batch *item,
                        int variant, void *memory),
    bsv_run_function_z(const bsv_matrix_function *, const bsv_problem *, const bsv_batch *item,
                       int variant, void *memory);

/* Defines the implementations `method` and `verifier` of a bsv_matrix_function. */
#define BSV_IMPLEMENT_FUNCTION(function, method, verifier)                                         \
    static int64_t workspace_bytes(const bsv_problem *problem, int variant) {                      \
        (void)variant;                                                                             \
        return TYPED(bsv_function_bytes)(&(function), problem);                                    \
    }                                                                                              \
    static bsv_code run(const bsv_problem *problem, const bsv_batch *item, int variant,            \
                        void *memory, bsv_error *error) {                                          \
        (void)error;                                                                               \
        TYPED(bsv_run_function)(&(function), problem, item, variant, memory);                      \
        return BSV_SUCCESS;                                                                        \
    }                                                                                              \
    const bsv_cpu_implementation TYPED(method) = {BSV_COMPUTES_FUNCTION, workspace_bytes, run,     \
                                                  .takes_term_sizes = true};                       \
    const bsv_cpu_implementation TYPED(verifier) = {BSV_VERIFIES_FUNCTION, workspace_bytes, run,   \
                                                    .takes_term_sizes = true,                      \
                                                    .is_verifier = true};
