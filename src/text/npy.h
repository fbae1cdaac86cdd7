/* The header and the numbers of NumPy's .npy format. */
#pragma once

#include <complex.h>

#include "base/error.h"
#include "base/shape.h"
#include "base/types.h"

enum { BSV_LONGEST_NPY_HEADER = 4096 };

typedef struct {
    bsv_shape shape;
    bool is_fortran, is_swapped;
    char kind; /* as in NumPy: b, i, u, f or c */
    int size;
    bsv_type type;  /* the narrowest that holds the values; double for integers */
    int64_t offset; /* of the data */
} bsv_npy;

bool bsv_is_npy(const char *start, int64_t length);

/* From the first `length` bytes of a file of `file_bytes`. */
bsv_code bsv_npy_parse(const char *start, int64_t length, int64_t file_bytes, bsv_npy *npy,
                       bsv_error *error);

double complex bsv_npy_value(const bsv_npy *npy, const void *stored);
