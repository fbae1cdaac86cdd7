/* Turns text, Matrix Market, .npy and Wannier90 files into an input file. Every file is read twice,
 * first to lay out the whole, so memory does not grow with their number. */
#pragma once

#include "io/input.h"
#include "io/layout.h"
#include "text/scanner.h"

typedef struct {
    int count;
    char *const *names;
} bsv_file_list;

typedef struct {
    bsv_file_list a, b, values;
    const char *indptr, *indices;
    int64_t columns; /* of a CSR matrix; 0 if it is square */
    const char *wannier, *points;
    bsv_shape grid;
    bsv_decimal decimal;

    const char *output, *command;
    bsv_precision precision;
    bool force;
} bsv_import_request;

/* `layout` becomes what was written, without attributes. A failure leaves no file. */
bsv_code bsv_import(const bsv_import_request *request, bsv_layout *layout, bsv_error *error);
