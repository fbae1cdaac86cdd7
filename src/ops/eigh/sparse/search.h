/* The search for the K eigenpairs that are lowest, or nearest to a target. Both are called the
 * nearest here, and the *distance* of a value is the value itself if there is no target. With a
 * target it is |λ − target| − |target|, which keeps the digits of λ however far the target is.
 *
 * Runs of Lanczos find pairs until K are known. Then the eigenvalues within a distance just beyond
 * the K-th are counted by inertia. If there are more than were found, as when a value is repeated,
 * further runs look for the missing ones. */
#pragma once

#include "ops/eigh/sparse/lanczos.h"

/* There is room for at least so many pairs beyond the K-th, to get past its copies. */
enum { BSV_SPARE_PAIRS = 16 };

/* What lasts from one item to the next. It starts as zeros. */
typedef struct {
    bsv_lu lu;
    bool knows_b, has_definite_b;
} bsv_search_memory;

typedef struct {
    bsv_search_memory *memory;
    bsv_sparse_pencil pencil;
    bsv_shifted shifted;
    bsv_lanczos lanczos;
    int wanted, most_pairs; /* K, and that with room for the rest of a repeated value */
    bsv_found_pair *pairs;  /* one for each locked vector, by distance */
    int idle_runs;          /* the runs since one found a pair */
    bool has_target;
    double target;
    double next_distance; /* an estimate for the nearest pair that has not been found */
    double shift;         /* of the next run */
    double home;          /* the shift from which every missing pair can be found */
} bsv_search;

/* Returns the largest magnitude of the first `count` values, which is the μ of their residuals. */
static inline double largest_value(const bsv_search *self, int count) {
    double largest = 0;
    for (int k = 0; k < count; k++)
        largest = fmax(largest, fabs(self->pairs[k].value));
    return largest;
}

/* Returns how far rounding may move the value of a pair, in units of eps. The last term is the
 * least stiffness, for the value of an empty row. */
static inline double uncertainty_of(const bsv_search *self, int index) {
    return self->pairs[index].sensitivity + largest_value(self, self->wanted) + 1;
}

static inline double distance_of(const bsv_search *self, double value) {
    if (!self->has_target)
        return value;
    const double towards = copysign(1, self->target) * value;
    return fmax(-towards, towards - 2 * fabs(self->target));
}

/* Lays out the workspace in `arena`. The caller sets `memory`. */
bsv_search TYPED(bsv_search_lay_out)(const bsv_problem *problem, bsv_arena *arena);

/* Solves an item, and sets `*status`. If that is BSV_OK, the first K of `pairs` are the answer, in
 * ascending order and in the scale of the pencil. */
bsv_code TYPED(bsv_search_run)(bsv_search *self, const bsv_batch *item, bsv_status *status,
                               bsv_error *error);

/* ---- shifts.c, which chooses the shifts and factors for them. */

/* Sets the first shift and factors for it. Without a target, it lies below all eigenvalues. Sets
 * `*is_done` to whether there is such a shift. */
bsv_code TYPED(bsv_take_first_shift)(bsv_search *self, bool *is_done, bsv_error *error);

/* Factors for `self->shift`, unless those factors are at hand. */
bsv_code TYPED(bsv_take_shift)(bsv_search *self, bsv_error *error);

/* Returns a shift at which a slow run would converge much faster, or NaN if there is none. The Ritz
 * pairs from `first` up to `stop` are still wanted. */
double TYPED(bsv_closer_shift)(const bsv_search *self, int first, int stop);

/* Moves `self->shift` to `closer`, or as far towards it as passes no missing eigenvalue. */
bsv_code TYPED(bsv_approach)(bsv_search *self, double closer, bsv_error *error);

/* ---- count.c */

/* The outcome of a count: the first K pairs are the nearest, or so many more are to be looked for,
 * or nothing can be shown. */
enum { BSV_NONE_MISSING = 0, BSV_CANNOT_COUNT = -1 };

/* Sets `*missing` to that outcome. At least K pairs have been found. */
bsv_code TYPED(bsv_count_missing)(bsv_search *self, int *missing, bsv_error *error);

/* Sets `*is_so` to whether rounding has left a value without digits that is not a zero mode. */
bsv_code TYPED(bsv_has_lost_value)(bsv_search *self, bool *is_so, bsv_error *error);
