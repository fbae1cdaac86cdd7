/* What an import is asked to do, and what it reports. */
#pragma once

#include <limits.h>

#include "io/layout.h"
#include "io/request.h"
#include "text/table.h"

/* The names of files, as an option such as --a lists them. */
typedef struct {
    int count;
    char **names;
} bsv_file_list;

/* The value of --file-order: none, keep the given order, or sort by number with 2 before 10. */
typedef enum { BSV_FILES_UNSAID, BSV_FILES_GIVEN, BSV_FILES_NATURAL } bsv_file_order;

/* The options of `batchsolve import`. Most members are named after their option. */
typedef struct {
    bsv_file_list a, b, values;
    const char *indptr, *indices;
    bsv_file_order file_order;
    const char *wannier, *points;
    const char *wsvec; /* a file, BSV_NO_OPERAND, or NULL for the one beside the model */
    bsv_point_grid grid;
    bsv_text_options text; /* its `columns` are also those of a CSR matrix that is not square */

    const char *output, *command; /* the file to write, and the command line to record in it */
    bsv_precision precision;
    int64_t memory;
    bool force;
} bsv_import_request;

/* What an import has written. */
typedef struct {
    bsv_layout layout;    /* without attributes */
    int64_t bytes;        /* of the file */
    char wsvec[PATH_MAX]; /* the _wsvec.dat that was applied to a Wannier90 model, or "" */
    bool expanded_b;      /* a sparse b was stored dense */
} bsv_imported;
