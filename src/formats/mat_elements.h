/* Checks the outer structure of a MATLAB file of versions 5 to 7, as MathWorks' "MAT-File Format"
 * describes it. matio reads a variable without reaching its checksum, and some of its versions fill
 * a truncated one with zeros. */
#pragma once

#include "formats/container.h"

/* The place of one variable in the file. */
typedef struct {
    int64_t offset, bytes; /* after its tag */
    bool is_compressed, is_big_endian;
} bsv_mat_element;

/* Moves to the first element from one of zeros, or else to the next. After the last, it sets
 * `bytes` to −1. It refuses an element that ends beyond the file. */
bsv_code bsv_mat_next_element(const bsv_container *file, bsv_mat_element *element,
                              bsv_error *error);

/* Sets `*bytes` to the size of an element without compression. It refuses one that is larger than
 * the file's memory limit, has a wrong checksum, or expands past its stated size. */
bsv_code bsv_mat_check_element(const bsv_container *file, const bsv_mat_element *element,
                               int64_t *bytes, bsv_error *error);
