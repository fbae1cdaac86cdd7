/* What the user says about an input. Zero is the default of every member. */
#pragma once

#include "core/problem.h"

typedef enum { BSV_PRECISION_OF_INPUT, BSV_PRECISION_SINGLE, BSV_PRECISION_DOUBLE } bsv_precision;
typedef enum { BSV_SPARSE_UNSAID, BSV_SPARSE_CSR, BSV_SPARSE_CSC } bsv_sparse_format;

/* Indexed by bsv_sparse_format, and closed by NULL. */
extern const char *const bsv_sparse_format_names[];

/* In place of the path of an operand that the operation can do without. */
#define BSV_NO_OPERAND "none"

typedef struct {
    const char *file;
    const char *operands[BSV_MAX_OPERANDS]; /* PATH, FILE:PATH, or NULL for the default */
    bsv_order order;
    bsv_precision precision;
    bsv_sparse_format sparse_format;
    bool unwritten_as_fill;
    /* These two accept what could also mean something else: bare sparse arrays with one triangle,
     * and those of a column-major program. */
    bool triangle_is_whole, bare_is_csr;
} bsv_input_request;
