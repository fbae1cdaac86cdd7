/* One operand in its file, and the way from its stored numbers to the items of a problem. */
#pragma once

#include "core/operation.h"
#include "io/locate.h"
#include "io/sparse_group.h"

typedef struct {
    bsv_location location;
    const char *column_major;          /* the name of its writer if that is column-major, or NULL */
    bool is_marked_overlap;            /* Python's write_input stored it as the B of A v = λ B v */
    bsv_array array;                   /* the items, or the terms of a sweep */
    bsv_text dimensions[BSV_MAX_RANK]; /* the names of a dense batch's axes, or "" */
    bsv_array weights;                 /* of a sweep: its coefficients or points */
    bsv_sweep sweep;                   /* no terms for any other */
    bool is_sparse, gathers;
    bsv_uplo uplo; /* the triangle of a sparse one that stands for the whole */
    bsv_sparse_group sparse;
} bsv_source;

/* `source` starts as zeros. Close it also after a failure. */
bsv_code bsv_source_open(bsv_source *source, bsv_resolver *resolver,
                         const bsv_input_request *request, const bsv_operation *operation,
                         int operand, bsv_uplo uplo, bsv_error *error);
void bsv_source_close(bsv_source *source);

/* Whether some of it shows as never written, or would by its fill value. */
bool bsv_source_may_be_unwritten(const bsv_source *source);

/* Whether attributes or a fill value change some of its stored numbers. */
bool bsv_source_is_decoded(const bsv_source *source);

/* Whether it is stored in double precision, and read in single. */
bool bsv_source_is_narrowed(const bsv_source *source, const bsv_problem *problem);

/* The narrowest that holds its items. */
bsv_type bsv_source_type(const bsv_source *source);

/* As stored, or for a sparse one as its dense form would be. */
bsv_shape bsv_source_shape(const bsv_source *source, bool column_major);

/* Settles how stored values become the problem's: as they are, gathered, or expanded. For a sweep
 * it loads the terms, and gives it to the operand. */
bsv_code bsv_source_bind(bsv_source *source, bsv_problem *problem, int operand, bsv_error *error);

/* For each item of a read. */
int64_t bsv_source_scratch_bytes(const bsv_source *source, const bsv_problem *problem, int operand);

/* Reads `count` of the operand's own items. */
bsv_code bsv_source_read(const bsv_source *source, const bsv_problem *problem, int operand,
                         int64_t first, int64_t count, void *items, void *scratch,
                         bsv_error *error);

/* Puts the file and the path before the message. */
bsv_code bsv_source_blame(const bsv_source *source, bsv_error *error);

/* One item as complex128, built if it is a sweep's. */
bsv_code bsv_source_read_item(const bsv_source *source, const bsv_problem *problem, int operand,
                              int64_t item, void *values, bsv_error *error);

/* What sweep_source.c shares with the rest. A stored item is a term there, and may be read times i.
 */
bsv_code bsv_sweep_source_open(bsv_source *source, bsv_resolver *resolver, const bsv_object *group,
                               bsv_error *error);
bsv_code bsv_sweep_source_load(bsv_source *source, const bsv_problem *problem, int operand,
                               bsv_error *error);
bsv_code bsv_sweep_source_read(const bsv_source *source, const bsv_problem *problem, int64_t first,
                               int64_t count, void *items, void *scratch, bsv_error *error);
int64_t bsv_source_stored_scratch_bytes(const bsv_source *source, const bsv_problem *problem,
                                        int operand);
bsv_code bsv_source_read_stored(const bsv_source *source, const bsv_problem *problem, int operand,
                                int64_t first, int64_t count, bool times_i, void *items,
                                void *scratch, bsv_error *error);
