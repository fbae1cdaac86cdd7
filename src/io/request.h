/* What the user says about an input. Zero is the default of every member. */
#pragma once

#include "core/point_grid.h"
#include "core/problem.h"

/* The precision to solve in, as --precision gives it. */
typedef enum { BSV_PRECISION_OF_INPUT, BSV_PRECISION_SINGLE, BSV_PRECISION_DOUBLE } bsv_precision;

/* Whether indptr counts rows (CSR) or columns (CSC), as --sparse-format gives it. */
typedef enum { BSV_SPARSE_UNSAID, BSV_SPARSE_CSR, BSV_SPARSE_CSC } bsv_sparse_format;

/* The names of the formats, indexed by bsv_sparse_format and ended by NULL. */
extern const char *const bsv_sparse_format_names[];

/* Given in place of a path, this says that an optional operand is not wanted. */
#define BSV_NO_OPERAND "none"

/* The input file, and the options that say how to read it. */
typedef struct {
    const char *file;                    /* or the pattern or list of a campaign */
    const struct bsv_campaign *campaign; /* NULL unless the input has many files */
    bool joins;
    const char *operands[BSV_MAX_OPERANDS]; /* PATH, FILE:PATH, or NULL for the default */
    bsv_order order;
    bsv_point_grid grid; /* the points of every lattice sweep */
    bsv_stage_options stages;
    bsv_precision precision;
    bsv_sparse_format sparse_format;
    int64_t memory; /* the value of --memory, which limits an array that must be held whole */
    bool takes_only_array;  /* a file's only array is the operand, whatever its name and shape */
    bool unwritten_as_fill; /* unwritten numbers read as the fill value, and not as NaN */
    /* Each of these flags accepts a sparse input that is otherwise ambiguous. `triangle_is_whole`
     * takes a pattern with one triangle as a triangular matrix. `bare_is_csr` takes the arrays of a
     * column-major program as CSR if they do not name their format. */
    bool triangle_is_whole, bare_is_csr;
} bsv_input_request;
