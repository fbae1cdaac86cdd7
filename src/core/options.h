/* The options that affect an operation's results. Plain C, shared with the kernels. */
#pragma once

#include "base/range.h"

typedef enum { BSV_UPLO_BOTH, BSV_UPLO_LOWER, BSV_UPLO_UPPER } bsv_uplo;
typedef enum { BSV_PHASE_LARGEST, BSV_PHASE_FIRST, BSV_PHASE_LAST } bsv_phase;
typedef enum {
    BSV_ASSUME_GENERAL,
    BSV_ASSUME_SPD,
    BSV_ASSUME_LOWER,
    BSV_ASSUME_UPPER
} bsv_assumption;

typedef enum { BSV_DEVICE_AUTO, BSV_DEVICE_CPU, BSV_DEVICE_GPU } bsv_device;
typedef enum { BSV_ORDER_AUTO, BSV_ORDER_ROW, BSV_ORDER_COLUMN } bsv_order;

/* As the user spells them: indexed by value and closed by NULL. */
extern const char *const bsv_uplo_names[];
extern const char *const bsv_phase_names[];
extern const char *const bsv_assumption_names[];
extern const char *const bsv_device_names[];
extern const char *const bsv_order_names[];

/* "cpu", "gpu" or "auto" */
const char *bsv_device_name(bsv_device device);

/* `largest` takes the first component of at least this share of the largest magnitude, so that
 * rounding does not choose among equal ones. `first` and `last` take a share of √eps. */
#define BSV_PHASE_TIE 0.999

/* Zero is the default of every member. */
typedef struct {
    bool column_major; /* of every matrix, operand or result */
    bool no_check;
    bool values_only;
    bsv_range subset;
    bsv_uplo uplo;
    bsv_phase phase;
    bsv_assumption assume;
    bool keep_ill_conditioned; /* the results of such an item are stored, and are not NaN */
    bool without_rcond;        /* cholesky judges the condition, and does not store it */
    double tolerance;          /* the largest accepted residual */
    /* An item whose rcond is below this is ill-conditioned. For lstsq, singular values up to this
     * share of the largest count as zero. */
    double rcond;
    bool scales_for_rank;  /* lstsq's rcond is the default, and is for the scaled matrix */
    double input_epsilon;  /* of the data, where they were made in a coarser precision */
    double matrix_epsilon; /* the same for the matrix that is inverted; the default rcond */
} bsv_options;
