/* One operand in its file, and the way from its stored numbers to the items of a problem. */
#pragma once

#include "core/operation.h"
#include "io/coordinate_hash.h"
#include "io/locate.h"
#include "io/request.h"
#include "io/sparse_group.h"

/* An open operand, which is a dense batch, a sparse batch or a sweep. A sweep may have sparse
 * terms. */
typedef struct {
    bsv_location location;
    const char *column_major;          /* the program that wrote it by columns, or NULL */
    bool is_marked_overlap;            /* Python's write_input stored it as the B of A v = λ B v */
    bool is_marked_padded;             /* import or write_input stored /sizes beside it */
    bsv_array array;                   /* the items, or the terms of a sweep */
    bsv_text dimensions[BSV_MAX_RANK]; /* the names of a dense batch's axes, or "" */
    bsv_coordinate_hash coordinates[BSV_MAX_RANK]; /* if the resolver asks for them */
    bsv_array weights;                             /* of a sweep: its coefficients or points */
    bsv_sweep sweep;   /* it has no terms unless the operand is a sweep */
    bool lacks_points; /* it has a lattice, but neither points nor a grid */
    /* `gathers` is set if the stored values of a sparse item must be moved to other places. */
    bool is_sparse, gathers;
    bool is_packed;          /* an item, or a term of a sweep, is the list of one triangle */
    bsv_uplo uplo;           /* the triangle of a sparse matrix that stands for the whole matrix */
    bsv_sparse_group sparse; /* the pattern, if `is_sparse` */
    bool is_in_each_file;    /* of a campaign */
    int added_axes;          /* that a campaign has put before the stored ones */
} bsv_source;

/* Finds and opens the operand of `operation` with the index `operand`. `uplo` is the triangle that
 * stands for the whole of a sparse matrix. `*source` must start as zeros. Close it even after a
 * failure. */
bsv_code bsv_source_open(bsv_source *source, bsv_resolver *resolver,
                         const bsv_input_request *request, const bsv_operation *operation,
                         int operand, bsv_uplo uplo, bsv_error *error);

/* Does the same for the plain array at `path`, which is a PATH in `file` or a FILE:PATH. */
bsv_code bsv_source_open_array(bsv_source *source, bsv_resolver *resolver, const char *file,
                               const char *path, bsv_error *error);

/* Releases all that the source holds. A source of zeros may be closed. */
void bsv_source_close(bsv_source *source);

/* Whether parts of the operand were never written, or its fill value may mark such parts. */
bool bsv_source_may_be_unwritten(const bsv_source *source);

/* Whether attributes or a fill value may change some of the operand's stored numbers. */
bool bsv_source_is_decoded(const bsv_source *source);

/* Whether the operand is stored in double precision, and the problem is in single precision. */
bool bsv_source_is_narrowed(const bsv_source *source, const bsv_problem *problem);

/* Returns the narrowest type that holds the operand's items. */
bsv_type bsv_source_type(const bsv_source *source);

/* Returns the stored shape of a dense batch. For a sparse batch or a sweep, it returns the shape of
 * the dense form, where `column_major` swaps the rows and columns of a sparse matrix. */
bsv_shape bsv_source_shape(const bsv_source *source, bool column_major);

/* Settles how the stored values become those of the problem: as they are, gathered into the order
 * of the pattern, or expanded to a dense matrix. For a sweep, it loads the terms and attaches the
 * sweep to the operand in `*problem`. Call it once, before any read. */
bsv_code bsv_source_bind(bsv_source *source, bsv_problem *problem, int operand, bsv_error *error);

/* Returns the bytes of scratch that bsv_source_read needs for each item. */
int64_t bsv_source_scratch_bytes(const bsv_source *source, const bsv_problem *problem, int operand);

/* Reads `count` items into `items`, starting at `first`, which counts the operand's own items
 * before any broadcasting. For a sweep, it reads each item's coefficients or point. */
bsv_code bsv_source_read(const bsv_source *source, const bsv_problem *problem, int operand,
                         int64_t first, int64_t count, void *items, void *scratch,
                         bsv_error *error);

/* Puts the operand's file and path before the error's message, and returns the error's code. */
bsv_code bsv_source_blame(const bsv_source *source, bsv_error *error);

/* Reads one of the operand's own items into `values`, as complex128. An item of a sweep is built
 * from the terms. */
bsv_code bsv_source_read_item(const bsv_source *source, const bsv_problem *problem, int operand,
                              int64_t item, void *values, bsv_error *error);

/* The rest of this header is shared only by source.c and sweep_source.c.
 *
 * Opens the sweep in `group`, with any `grid` for its points, and checks its shapes. A sparse basis
 * must be open already. */
bsv_code bsv_sweep_source_open(bsv_source *source, bsv_resolver *resolver, const bsv_object *group,
                               const bsv_point_grid *grid, bsv_error *error);

/* Reads all terms of a sweep into memory, in the problem's type, and measures their sizes. */
bsv_code bsv_sweep_source_load(bsv_source *source, const bsv_problem *problem, int operand,
                               bsv_error *error);

/* Reads the coefficients or the points of `count` items into `items`, starting at the item `first`.
 * Coefficients arrive in the problem's type, and points as doubles. */
bsv_code bsv_sweep_source_read(const bsv_source *source, const bsv_problem *problem, int64_t first,
                               int64_t count, void *items, void *scratch, bsv_error *error);

/* Returns the number of stored values of one matrix. */
int64_t bsv_source_stored_elements(const bsv_source *source, const bsv_problem *problem,
                                   int operand);

/* Reads the stored values of `count` matrices into `typed` in the problem's type, starting at the
 * index `first`. They are the items of a batch, or the terms of a sweep. If their type differs,
 * `raw` receives them as they are stored. */
bsv_code bsv_source_read_typed(const bsv_source *source, const bsv_problem *problem, int operand,
                               int64_t first, int64_t count, void *typed, void *raw,
                               bsv_error *error);
