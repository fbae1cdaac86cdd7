/* Bounds that the host and the kernels must agree on. Plain C. */
#pragma once

enum {
    BSV_FUSED_MAX_SIZE = 32,     /* a matrix must fit the lanes of one warp */
    BSV_BLOCK_MAX_SIZE = 128,    /* of LU and Cholesky: it must about fit a block's shared memory */
    BSV_BLOCK_EIGH_MAX_SIZE = 64 /* a real row must fit a thread's registers */
};

enum {
    BSV_BLOCK_EIGH_SMALL_SIZE = 48, /* up to which its vectors are padded to this many rows */
    BSV_STATIC_SHARED_BYTES = 5120  /* of a block's shared memory, kept for the static arrays */
};

/* A B that is balanced to a diagonal near 1 counts as singular once a pivot is below this many eps.
 */
enum { BSV_LEAST_PIVOT_EPSILONS = 8 };
