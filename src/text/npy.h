/* Reads the header of NumPy's .npy format, as numpy.lib.format describes it. */
#pragma once

#include "base/error.h"
#include "base/shape.h"
#include "base/types.h"

enum { BSV_NPY_PREAMBLE = 12, BSV_LONGEST_NPY_HEADER = 1 << 20 };

/* What the header of a .npy file says. */
typedef struct {
    bsv_shape shape;
    bool is_fortran, is_big_endian;
    char kind;      /* as in NumPy: b, i, u, f or c */
    int size;       /* of one number, in bytes */
    bsv_type type;  /* the narrowest type that holds the values; double for integers */
    int64_t offset; /* of the data */
} bsv_npy;

/* Whether `start`, the first `length` bytes of a file, begins with the magic string of .npy. */
bool bsv_is_npy(const char *start, int64_t length);

/* Sets `*offset` to the place where the data begin, in a file of `file_bytes` bytes. `start` holds
 * the file's first `length` bytes, and BSV_NPY_PREAMBLE of them are enough. */
bsv_code bsv_npy_find_data(const char *start, int64_t length, int64_t file_bytes, int64_t *offset,
                           bsv_error *error);

/* Fills `*npy` from `header`, which holds the `offset` bytes before the data, followed by a NUL.
 * Refuses a file whose size, `file_bytes`, does not match the shape and type. */
bsv_code bsv_npy_parse(const char *header, int64_t offset, int64_t file_bytes, bsv_npy *npy,
                       bsv_error *error);
