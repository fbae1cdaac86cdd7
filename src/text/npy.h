/* The header of NumPy's .npy format, as numpy.lib.format describes it. */
#pragma once

#include "base/error.h"
#include "base/shape.h"
#include "base/types.h"

enum { BSV_NPY_PREAMBLE = 12, BSV_LONGEST_NPY_HEADER = 1 << 20 };

typedef struct {
    bsv_shape shape;
    bool is_fortran, is_big_endian;
    char kind;      /* as in NumPy: b, i, u, f or c */
    int size;       /* of one number, in bytes */
    bsv_type type;  /* the narrowest that holds the values; double for integers */
    int64_t offset; /* of the data */
} bsv_npy;

bool bsv_is_npy(const char *start, int64_t length);

/* Where the data begin, from the first `length` bytes of a file of `file_bytes`. The preamble is
 * enough. */
bsv_code bsv_npy_find_data(const char *start, int64_t length, int64_t file_bytes, int64_t *offset,
                           bsv_error *error);

/* From all the bytes before that `offset`, closed by a NUL. */
bsv_code bsv_npy_parse(const char *header, int64_t offset, int64_t file_bytes, bsv_npy *npy,
                       bsv_error *error);
