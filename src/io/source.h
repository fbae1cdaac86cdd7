/* One operand in its file, and the way from its stored numbers to the items of a problem. */
#pragma once

#include "io/locate.h"
#include "io/sparse_group.h"
#include "ops/operation.h"

enum { BSV_SOURCE_WARNINGS = 2 };

typedef struct {
    bsv_location location;
    bsv_array array;
    bool is_sparse, gathers;
    bsv_pattern pattern;
    bsv_gather gather;
    int warning_count;
    char warnings[BSV_SOURCE_WARNINGS][1024];
} bsv_source;

/* `source` starts as zeros. Close it also after a failure. */
bsv_code bsv_source_open(bsv_source *source, const char *file, const char *given,
                         const bsv_operation *operation, int operand, const bsv_options *options,
                         bsv_error *error);
void bsv_source_close(bsv_source *source);

/* As stored, or for a sparse one as its dense form would be. */
bsv_shape bsv_source_shape(const bsv_source *source, bool column_major);

/* Settles how stored values become the problem's: as they are, gathered, or expanded. */
void bsv_source_bind(bsv_source *source, const bsv_problem *problem);

/* For each item of a read. */
int64_t bsv_source_scratch_bytes(const bsv_source *source, const bsv_problem *problem, int operand);

/* Reads `count` of the operand's own items. */
bsv_code bsv_source_read(const bsv_source *source, const bsv_problem *problem, int operand,
                         int64_t first, int64_t count, void *items, void *scratch,
                         bsv_error *error);

/* Puts the file and the path before the message. */
bsv_code bsv_source_blame(const bsv_source *source, bsv_error *error);
