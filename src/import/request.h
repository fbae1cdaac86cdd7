/* What an import is asked to do, and what it reports. */
#pragma once

#include <limits.h>

#include "io/layout.h"
#include "io/request.h"
#include "text/table.h"

typedef struct {
    int count;
    char **names;
} bsv_file_list;

typedef enum { BSV_FILES_UNSAID, BSV_FILES_GIVEN, BSV_FILES_NATURAL } bsv_file_order;

typedef struct {
    bsv_file_list a, b, values;
    const char *indptr, *indices;
    bsv_file_order file_order;
    const char *wannier, *points;
    const char *wsvec; /* a file, BSV_NO_OPERAND, or NULL for the one beside the model */
    bsv_shape grid;
    bsv_text_options text; /* its `columns` are also those of a CSR matrix that is not square */

    const char *output, *command;
    bsv_precision precision;
    bool force;
} bsv_import_request;

typedef struct {
    bsv_layout layout;    /* without attributes */
    int64_t bytes;        /* of the file */
    char wsvec[PATH_MAX]; /* the shifts that a Wannier90 model got, or "" */
    bool expanded_b;      /* a sparse b was stored dense */
} bsv_imported;
