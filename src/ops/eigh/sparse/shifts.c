/* A shift should lie near the wanted eigenvalues, so that Lanczos tells them apart, but not on one.
 */
#include "ops/eigh/sparse/search.h"

/* The first shift is this far from zero or from the target, beside a stiffness of about 1. That is
 * well above rounding, so the zero modes of a free body leave the shifted matrix regular. */
#define FIRST_OFFSET 0x1p-36

/* The offset grows until the shift is good: fast while it is small, and then with more care. */
enum { FAST_GROWTH = 256, SLOW_GROWTH = 8, MOST_OFFSETS = 48 };

/* Returns Gershgorin's lower bound of the eigenvalues, or NaN if B is no regular diagonal. */
static double lower_bound(const bsv_sparse_pencil *pencil) {
    const bsv_pattern *pattern = pencil->pattern;
    if (!pencil->b_is_diagonal || pencil->massive_rows < pencil->n)
        return NAN;
    double bound = INFINITY;
    for (int32_t i = 0; i < pencil->n; i++) {
        double edge = 0;
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            edge += pattern->column[at] == i ? real_part(pencil->a[at]) : -magnitude(pencil->a[at]);
        bound = fmin(bound, edge / pencil->mass[i]);
    }
    return bound;
}

static double pivoting_of(const bsv_search *self) {
    return self->has_target ? BSV_USUAL_PIVOTING : BSV_DIAGONAL_PIVOTING;
}

bsv_code TYPED(bsv_take_first_shift)(bsv_search *self, bool *is_done, bsv_error *error) {
    const double bound = self->has_target ? NAN : lower_bound(&self->pencil);
    double base = self->has_target ? self->target : fmax(bound, 0), offset = FIRST_OFFSET;
    *is_done = false;
    for (int try = 0; try < MOST_OFFSETS && !*is_done; try++) {
        self->home = self->shift = base - offset * fmax(fabs(base), 1);
        BSV_TRY(TYPED(bsv_shifted_factor)(&self->shifted, self->shift, pivoting_of(self), error));
        *is_done = self->has_target ? self->memory->lu.numeric != NULL
                                    : self->shifted.negative_pivots == 0;
        if (bound < base)
            base = bound;
        else
            offset *= offset < 1.0 / FAST_GROWTH ? FAST_GROWTH : SLOW_GROWTH;
    }
    return BSV_SUCCESS;
}

bsv_code TYPED(bsv_take_shift)(bsv_search *self, bsv_error *error) {
    if (self->shifted.shift == self->shift)
        return BSV_SUCCESS;
    return TYPED(bsv_shifted_factor)(&self->shifted, self->shift, pivoting_of(self), error);
}

/* Convergence is slow if the wanted values lie close together, compared with their distance from
 * the shift. The new shift stays short of the nearest by their spread, and by twice its error. */
double TYPED(bsv_closer_shift)(const bsv_search *self, int first, int stop) {
    const bsv_lanczos *lanczos = &self->lanczos;
    const double theta = lanczos->thetas[first], distance = 1 / fabs(theta);
    double spread = 0;
    for (int k = first + 1; k < lanczos->done && (k < stop || spread == 0); k++)
        if (lanczos->thetas[k] * theta > 0)
            spread = 1 / fabs(lanczos->thetas[k]) - distance;
    const double value = self->shift + 1 / theta;
    const double margin = fmax(fmax(spread, 2 * lanczos->errors[first] / theta / theta),
                               FIRST_OFFSET * fmax(fabs(value), 1));
    return margin < distance / 8 ? value - copysign(margin, theta) : NAN;
}

/* Without a target, a value below the shift would be hard to find, and the inertia shows one. */
bsv_code TYPED(bsv_approach)(bsv_search *self, double closer, bsv_error *error) {
    enum { MOST_TRIES = 3 };
    for (int try = 0; try < MOST_TRIES; try++) {
        BSV_TRY(TYPED(bsv_shifted_factor)(&self->shifted, closer, pivoting_of(self), error));
        int below = 0;
        while (below < self->lanczos.locked && self->pairs[below].value < closer)
            below++;
        if (self->has_target ? self->memory->lu.numeric != NULL
                             : self->shifted.negative_pivots == below) {
            self->shift = closer;
            break;
        }
        closer -= (closer - self->shift) / (try == 0 ? 8 : 2);
    }
    return BSV_SUCCESS;
}
