/* Bounds that the host and the kernels must agree on. This file is plain C, so that both can
 * include it. */
#pragma once

/* The largest n that each of our own GPU methods serves. */
enum {
    BSV_FUSED_MAX_SIZE = 32,      /* a matrix must fit the lanes of one warp */
    BSV_BLOCK_MAX_SIZE = 128,     /* LU and Cholesky: a matrix must about fit in shared memory */
    BSV_CREW_MAX_SIZE = 512,      /* one thread block then takes about as long as one core */
    BSV_BLOCK_EIGH_MAX_SIZE = 512 /* a thread block must have a thread for each row */
};

/* The method `fused` of eigh goes further for a standard problem in float32, whose rows still fit
 * the registers. */
enum { BSV_FUSED_FLOAT32_EIGH_MAX_SIZE = 40 };

/* The most columns of the method `fused` of lstsq: a triangle must fit one thread's registers. */
enum { BSV_FUSED_MOST_UNKNOWNS = 8 };

/* The most rows or columns of the method `jacobi` of lstsq. Above it, QR is faster. */
enum { BSV_JACOBI_FIT_MAX_SIZE = 8 };

/* The part of a thread block's shared memory that is kept for a kernel's static arrays. */
enum { BSV_STATIC_SHARED_BYTES = 5120 };

/* The B of a generalized eigenproblem is scaled to a diagonal near 1. It counts as singular if a
 * pivot of its Cholesky factorization, lᵢᵢ², is below this many eps. */
enum { BSV_LEAST_PIVOT_EPSILONS = 8 };

/* The most operands that an operation has, and the most results that its methods compute. */
enum { BSV_MAX_OPERANDS = 4, BSV_MAX_SOLVED_RESULTS = 8 };
