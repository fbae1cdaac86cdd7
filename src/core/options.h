/* The options that affect an operation's results. This file is plain C, so that the kernels can
 * include it. */
#pragma once

#include "base/range.h"

/* Which triangle of a Hermitian matrix is read (--uplo). */
typedef enum { BSV_UPLO_BOTH, BSV_UPLO_LOWER, BSV_UPLO_UPPER } bsv_uplo;

/* Which component of each vector is made real and positive (--phase). */
typedef enum { BSV_PHASE_LARGEST, BSV_PHASE_FIRST, BSV_PHASE_LAST } bsv_phase;

/* What an operation may assume about A (--assume). The triangular ones come last. */
typedef enum {
    BSV_ASSUME_GENERAL,
    BSV_ASSUME_SPD,
    BSV_ASSUME_HERMITIAN,
    BSV_ASSUME_LOWER,
    BSV_ASSUME_UPPER
} bsv_assumption;

/* By what eig sorts its values, descending (--sort). */
typedef enum { BSV_SORT_REAL, BSV_SORT_MAGNITUDE } bsv_sort;

/* Whether b has A's batch axes first, or its last axis or last two are one item (--b-items). */
typedef enum { BSV_B_FOLLOWS_A, BSV_B_VECTORS, BSV_B_MATRICES } bsv_b_items;

/* Where the items are solved (--device). */
typedef enum { BSV_DEVICE_AUTO, BSV_DEVICE_CPU, BSV_DEVICE_GPU } bsv_device;

/* Whether matrices are stored by rows or by columns (--order). */
typedef enum { BSV_ORDER_AUTO, BSV_ORDER_ROW, BSV_ORDER_COLUMN } bsv_order;

/* Whether a sparse A must stay so or must be expanded, in an operation that can do either. */
typedef enum { BSV_WISH_NEITHER, BSV_WISH_SPARSE, BSV_WISH_DENSE } bsv_storage_wish;

/* The values of each enum as the user spells them, indexed by value and followed by NULL. */
extern const char *const bsv_uplo_names[];
extern const char *const bsv_phase_names[];
extern const char *const bsv_assumption_names[];
extern const char *const bsv_sort_names[];
extern const char *const bsv_b_items_names[];
extern const char *const bsv_device_names[];
extern const char *const bsv_order_names[];

/* Returns "cpu", "gpu" or "auto". */
const char *bsv_device_name(bsv_device device);

/* The phase rule `largest` takes the first component whose magnitude is at least this fraction of
 * the largest, so that rounding does not choose among equal components. The rules `first` and
 * `last` use the fraction √eps. */
#define BSV_PHASE_TIE 0.999

/* The options of one problem. Zero is the default of every member. */
typedef struct {
    bool column_major; /* every matrix, operand or result, is stored by columns */
    bool no_check;     /* no residual is computed, and no condition is estimated */
    bool values_only;  /* no eigenvectors or singular vectors are computed */
    bsv_range subset;  /* the eigenpairs that are stored */
    bsv_uplo uplo;
    bsv_phase phase;
    bsv_assumption assume;
    bsv_sort sort;
    bsv_b_items b_items;
    bsv_storage_wish storage;
    bool keep_ill_conditioned; /* an ill-conditioned item stores its results, and not NaN */
    bool without_rcond;        /* the condition is judged, but rcond is not a result */
    bool with_logdet;          /* solve also gives log det A, from its Cholesky factor */
    double tolerance;          /* the largest accepted residual */
    double power;              /* of powm; a 0 that was given is BSV_ZERO_THRESHOLD */
    double near;               /* of eigh, and stored like `power` */
    /* An item whose rcond is below this is ill-conditioned. For lstsq, singular values up to this
     * fraction of the largest count as zero. */
    double rcond;
    /* Whether lstsq finds the rank from the equilibrated matrix, as it does with the default
     * rcond. */
    bool scales_for_rank;
    /* Whether A is the rounded result of arithmetic, so that a zero pivot proves nothing. */
    bool is_rounded;
    /* The eps of the input, if that was made in a coarser precision than it is solved in. */
    double input_epsilon;
    /* The eps of the matrix that is inverted, if that was made in a coarser precision. The default
     * rcond is at least this. */
    double matrix_epsilon;
} bsv_options;
