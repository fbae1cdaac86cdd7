/* Block Lanczos for the operator T = (A − σ B)⁻¹ B, which is Hermitian in the inner product xᴴB y
 * (Grimes, Lewis and Simon, SIAM J. Matrix Anal. Appl. 15, 1994). It builds a B-orthonormal basis V
 * block by block, so that
 *
 *     T V = V H + W E,
 *
 * where W is the next block. An eigenpair (θ, s) of H gives the *Ritz pair* (θ, V s), whose error
 * is ‖E s‖. A full basis is cut back to its best Ritz vectors (Wu and Simon, "Thick-restart Lanczos
 * method for large symmetric eigenvalue problems", SIAM J. Matrix Anal. Appl. 22, 2000).
 *
 * Eigenvectors that have been found are *locked*: they lie before the basis, and every new vector
 * is made orthogonal to them. */
#pragma once

#include "ops/eigh/sparse/shifted.h"

typedef struct {
    const bsv_shifted *shifted;
    int64_t n;
    int most_size; /* of the basis, with its next block */
    scalar *vectors;
    int locked, size;
    int done;        /* T has been applied to this many vectors of the basis */
    int coupled;     /* T of the next block is large only along the vectors from here on */
    uint64_t starts; /* the number of random vectors so far */
    scalar *h;       /* H above E, with `most_size` rows */

    /* The `done` Ritz pairs, in descending order of |θ|. */
    double *thetas, *errors;
    scalar *ritz;

    scalar *weighted, *parts, *panel, *work; /* scratch */
    double *real_work;
} bsv_lanczos;

/* Lays out the arrays in `arena`, for up to `most_locked` vectors and for runs that want up to
 * `most_wanted` more. The caller sets `shifted`. */
bsv_lanczos TYPED(bsv_lanczos_lay_out)(int64_t n, int most_locked, int most_wanted,
                                       bsv_arena *arena);

/* Begins a run from a random block. */
void TYPED(bsv_lanczos_start)(bsv_lanczos *self);

typedef struct {
    int converged; /* the number of leading Ritz pairs */
    /* They are all that were wanted, or so much larger than the next that it needs a new run. */
    bool is_finished;
    bool has_broken_down; /* a number was not finite, or LAPACK failed */
} bsv_lanczos_progress;

/* Goes on until the run is finished or the basis is full. */
bsv_lanczos_progress TYPED(bsv_lanczos_cycle)(bsv_lanczos *self, int wanted);

/* Ends a run. It leaves `count` approximate eigenvectors at the start of the basis. */
void TYPED(bsv_lanczos_extract)(bsv_lanczos *self, int count);

/* Makes `v` B-orthogonal to the locked vectors, and normalizes it. Returns false if nothing is left
 * of it. */
bool TYPED(bsv_lanczos_deflate)(const bsv_lanczos *self, scalar *v);

/* Returns the vector with that index, counted from the first locked one. */
static inline scalar *vector_at(const bsv_lanczos *self, int64_t index) {
    return self->vectors + index * self->n;
}
