#include "ops/eigh/sparse/search.h"

#include <stdlib.h>
#include <string.h>

#include "core/option_parser.h"

/* Where the vectors are short, further spare pairs may take up this many numbers. */
enum { SPARE_NUMBERS = 1 << 21 };

/* A run ends after this many cycles. The search ends after so many runs without a new pair, and
 * after a few runs for each pair. */
enum { MOST_CYCLES = 50, MOST_IDLE_RUNS = 12, RUNS_PER_PAIR = 4 };

static int most_in_a_run(const bsv_search *self) {
    return (int)bsv_min(bsv_max(self->wanted, BSV_SPARE_PAIRS / 2), self->pencil.n);
}

bsv_search TYPED(bsv_search_lay_out)(const bsv_problem *problem, bsv_arena *arena) {
    bsv_search self = {.wanted = (int)problem->options.subset.stop,
                       .has_target = problem->options.near != 0};
    self.pencil = TYPED(bsv_sparse_pencil_lay_out)(problem, arena);
    const int64_t spare = bsv_max(BSV_SPARE_PAIRS, SPARE_NUMBERS / self.pencil.n);
    self.most_pairs = (int)bsv_min(self.wanted + spare, self.pencil.n);
    self.shifted = TYPED(bsv_shifted_lay_out)(problem->pattern, arena);
    self.lanczos =
        TYPED(bsv_lanczos_lay_out)(self.pencil.n, self.most_pairs, most_in_a_run(&self), arena);
    self.pairs = bsv_arena_take(arena, self.most_pairs + most_in_a_run(&self), sizeof *self.pairs);
    return self;
}

static int compare_values(const void *left, const void *right) {
    const bsv_found_pair *a = left, *b = right;
    return a->value == b->value ? a->vector - b->vector
                                : (a->value > b->value) - (a->value < b->value);
}

static int compare_distances(const void *left, const void *right) {
    const double a = ((const bsv_found_pair *)left)->distance,
                 b = ((const bsv_found_pair *)right)->distance;
    return a == b ? compare_values(left, right) : (a > b) - (a < b);
}

static void move_vector(const bsv_lanczos *lanczos, int from, int to) {
    memmove(vector_at(lanczos, to), vector_at(lanczos, from), (size_t)lanczos->n * sizeof(scalar));
}

/* Locks those of the first `count` Ritz pairs whose residuals are small, and returns their number.
 * Sets `*refused` to the value of the first of the others, or NaN. */
static int lock_pairs(bsv_search *self, int count, double *refused) {
    bsv_lanczos *lanczos = &self->lanczos;
    /* A pair inherits the errors of the locked ones, so those are kept well within the tolerance.
     */
    const double limit =
        bsv_sparse_epsilons(self->pencil.pattern) * DBL_EPSILON * (self->idle_runs < 2 ? 0.1 : 0.9);
    const int first = lanczos->locked;
    double typical = largest_value(self, first);
    *refused = NAN;
    TYPED(bsv_lanczos_extract)(lanczos, count);
    for (int index = first; index < first + count; index++) {
        scalar *v = vector_at(lanczos, index);
        if (!TYPED(bsv_lanczos_deflate)(lanczos, v))
            continue;
        const double value = TYPED(bsv_rayleigh_quotient)(&self->pencil, v);
        typical = fmax(typical, fabs(value));
        const bsv_pair_quality quality = TYPED(bsv_measure_pair)(&self->pencil, value, typical, v);
        const double distance = distance_of(self, value);
        if (!(quality.residual <= limit)) {
            self->next_distance = fmin(self->next_distance, distance);
            *refused = isnan(*refused) ? value : *refused;
            continue;
        }
        const double drift = bsv_drift_of(value, self->shift, lanczos->thetas[index - first]);
        move_vector(lanczos, index, lanczos->locked);
        self->pairs[lanczos->locked] =
            (bsv_found_pair){value, distance, quality.sensitivity, drift, lanczos->locked};
        lanczos->locked++;
    }
    return lanczos->locked - first;
}

/* Sorts the pairs, and unlocks the farthest if there are too many. */
static void keep_nearest(bsv_search *self) {
    bsv_lanczos *lanczos = &self->lanczos;
    qsort(self->pairs, (size_t)lanczos->locked, sizeof *self->pairs, compare_distances);
    while (lanczos->locked > self->most_pairs) {
        const bsv_found_pair dropped = self->pairs[--lanczos->locked];
        self->next_distance = fmin(self->next_distance, dropped.distance);
        move_vector(lanczos, lanczos->locked, dropped.vector);
        for (int k = 0; k < lanczos->locked; k++)
            if (self->pairs[k].vector == lanczos->locked)
                self->pairs[k].vector = dropped.vector;
    }
}

/* Returns the least distance of the Ritz values from `first` on. */
static double nearest_ritz_value(const bsv_search *self, int first) {
    double nearest = INFINITY;
    for (int k = first; k < self->lanczos.done; k++)
        if (self->has_target || self->lanczos.thetas[k] > 0)
            nearest = fmin(nearest, distance_of(self, self->shift + 1 / self->lanczos.thetas[k]));
    return nearest;
}

/* Rounding along an eigenvector that is very near the shift drowns the others. So the shift then
 * backs away, to a part of the distance of the next. `thetas` are those of the run that has ended.
 */
static void back_away(bsv_search *self, int converged, int known, int gained) {
    const double *thetas = self->lanczos.thetas;
    double step = 0;
    if (gained == 0 && converged > 0)
        step = 16 / fabs(thetas[0]);
    else if (converged > 0 && converged < known &&
             fabs(thetas[0]) > 0x1p32 * fabs(thetas[converged]))
        step = 0x1p-6 / fmax(fabs(thetas[converged]), DBL_EPSILON * fabs(thetas[0]));
    self->shift -= step;
    self->home = fmin(self->home, self->home - step);
}

/* One run of Lanczos, which looks for `wanted` more pairs. Sets `*gained` to how many it locks. */
static bsv_code run(bsv_search *self, int wanted, int *gained, bsv_error *error) {
    bsv_lanczos *lanczos = &self->lanczos;
    *gained = 0;
    BSV_TRY(TYPED(bsv_take_shift)(self, error));
    if (!self->memory->lu.numeric) {
        self->shift -= 0x1p-30 * fmax(fabs(self->shift), 1);
        return BSV_SUCCESS;
    }
    TYPED(bsv_lanczos_start)(lanczos);
    bsv_lanczos_progress progress = {0};
    double closer = NAN;
    for (int cycle = 0; cycle < MOST_CYCLES && !progress.is_finished && isnan(closer); cycle++) {
        progress = TYPED(bsv_lanczos_cycle)(lanczos, wanted);
        if (progress.has_broken_down)
            return BSV_SUCCESS;
        if (!progress.is_finished && cycle >= 2)
            closer = TYPED(bsv_closer_shift)(self, progress.converged, wanted + BSV_LANCZOS_BLOCK);
    }
    const int known = lanczos->done;
    self->next_distance = nearest_ritz_value(self, progress.converged);
    double refused = NAN;
    *gained = lock_pairs(self, progress.converged, &refused);
    keep_nearest(self);
    /* A residual cannot go below eps times the distance from the shift. */
    const double distance = refused - self->shift;
    if (isnan(closer) && fabs(distance) > 2)
        closer = refused - copysign(fmax(fabs(distance) / 200, 0.3), distance);
    if (!isnan(closer))
        return TYPED(bsv_approach)(self, closer, error);
    back_away(self, progress.converged, known, *gained);
    return BSV_SUCCESS;
}

static bsv_code find_and_count(bsv_search *self, bsv_status *status, bsv_error *error) {
    int missing = self->wanted;
    *status = BSV_NO_CONVERGENCE;
    for (int runs = 0; runs < RUNS_PER_PAIR * (int64_t)self->most_pairs + MOST_IDLE_RUNS &&
                       self->idle_runs < MOST_IDLE_RUNS;
         runs++) {
        int gained = 0;
        missing = (int)bsv_min(bsv_min(missing, most_in_a_run(self)),
                               self->pencil.most_values - self->lanczos.locked);
        BSV_TRY(run(self, missing, &gained, error));
        self->idle_runs = gained > 0 ? 0 : self->idle_runs + 1;
        missing -= gained;
        if (missing > 0)
            continue;
        BSV_TRY(TYPED(bsv_count_missing)(self, &missing, error));
        if (missing <= BSV_NONE_MISSING) {
            bool has_failed = missing != BSV_NONE_MISSING;
            if (!has_failed)
                BSV_TRY(TYPED(bsv_has_lost_value)(self, &has_failed, error));
            *status = has_failed ? BSV_INACCURATE : BSV_OK;
            break;
        }
        if (self->has_target)
            self->shift = self->home;
    }
    return BSV_SUCCESS;
}

bsv_code TYPED(bsv_search_run)(bsv_search *self, const bsv_batch *item, bsv_status *status,
                               bsv_error *error) {
    bsv_sparse_pencil *pencil = &self->pencil;
    const bsv_problem *problem = pencil->problem;
    bsv_search_memory *memory = self->memory;
    self->shifted.pencil = pencil;
    self->shifted.lu = &memory->lu;
    self->lanczos.shifted = &self->shifted;
    *status = TYPED(bsv_sparse_pencil_load)(pencil, item);
    if (*status != BSV_OK)
        return BSV_SUCCESS;
    if (!memory->knows_b || !problem->operands[1].is_shared)
        BSV_TRY(TYPED(bsv_has_definite_b)(&self->shifted, &memory->has_definite_b, error));
    memory->knows_b = true;
    *status = BSV_NOT_POSITIVE_DEFINITE;
    if (!memory->has_definite_b || pencil->most_values < self->wanted)
        return BSV_SUCCESS;
    self->target =
        ldexp(bsv_given_number(problem->options.near), pencil->a_power - pencil->b_power);
    self->target = copysign(fmin(fabs(self->target), 0x1p900), self->target);
    bool has_shift = false;
    BSV_TRY(TYPED(bsv_take_first_shift)(self, &has_shift, error));
    if (!has_shift && (self->has_target || pencil->massive_rows == pencil->n))
        *status = BSV_NO_CONVERGENCE;
    if (has_shift)
        BSV_TRY(find_and_count(self, status, error));
    if (*status == BSV_OK)
        qsort(self->pairs, (size_t)self->wanted, sizeof *self->pairs, compare_values);
    return BSV_SUCCESS;
}
