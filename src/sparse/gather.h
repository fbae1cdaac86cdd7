/* A gather moves the values of a sparse matrix from the order in which the user stored them to
 * their places in an item. This file is plain C, so that the kernels can include it. */
#pragma once

#include <stdint.h>

/* Stored value number `from` is added to value number `to` of the item. Its imaginary part is first
 * multiplied by `imaginary`, which is 1 for a copy, −1 for the mirror image in a Hermitian matrix,
 * and 0 on the diagonal of such a matrix. */
typedef struct {
    int64_t to;
    int32_t from, imaginary;
} bsv_move;

/* All the moves that make one item. Moves to the same place follow each other. */
typedef struct {
    int64_t count;
    bsv_move *moves;
} bsv_gather;
