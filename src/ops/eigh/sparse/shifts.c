/* A shift should lie near the wanted eigenvalues, so that Lanczos tells them apart, but not on one.
 */
#include "ops/eigh/sparse/search.h"

enum { MOST_OFFSETS = 48 };

/* Returns Gershgorin's bound of the eigenvalues on the `side` −1 or 1, or NaN if B is no regular
 * diagonal. */
static double bound_of(const bsv_sparse_pencil *pencil, double side) {
    const bsv_pattern *pattern = pencil->pattern;
    if (!pencil->b_is_diagonal || pencil->massive_rows < pencil->n)
        return NAN;
    double bound = -INFINITY;
    for (int32_t i = 0; i < pencil->n; i++) {
        double edge = 0;
        for (int32_t at = pattern->row_start[i]; at < pattern->row_start[i + 1]; at++)
            edge += pattern->column[at] == i ? side * real_part(pencil->a[at])
                                             : magnitude(pencil->a[at]);
        bound = fmax(bound, edge / pencil->mass[i]);
    }
    return side * bound;
}

static double pivoting_of(const bsv_search *self) {
    return self->has_target || self->pencil.multipliers > 0 ? BSV_USUAL_PIVOTING
                                                            : BSV_DIAGONAL_PIVOTING;
}

/* Factors for `shift`, and sets `*is_good`. Without a target, a value below the shift would be hard
 * to find, so there must be none but those that are known. */
static bsv_code try_shift(bsv_search *self, double shift, bool *is_good, bsv_error *error) {
    int32_t known = self->pencil.multipliers, count = BSV_NO_COUNT;
    for (int k = 0; k < self->lanczos.locked; k++)
        known += self->pairs[k].value < shift;
    *is_good = false;
    if (!self->has_target && self->pencil.multipliers > 0) {
        BSV_TRY(TYPED(bsv_shifted_count)(&self->shifted, shift, &count, error));
        if (count != known)
            return BSV_SUCCESS;
    }
    BSV_TRY(TYPED(bsv_shifted_factor)(&self->shifted, shift, pivoting_of(self), error));
    *is_good = pivoting_of(self) == BSV_DIAGONAL_PIVOTING ? self->shifted.negative_pivots == known
                                                          : self->memory->lu.numeric != NULL;
    return BSV_SUCCESS;
}

/* For a target beyond the bounds, the bound has the same nearest values, and tells them apart. */
bsv_code TYPED(bsv_take_first_shift)(bsv_search *self, bool *is_done, bsv_error *error) {
    const double least = bound_of(&self->pencil, -1);
    double base = fmax(self->target, least), offset = BSV_FIRST_OFFSET;
    if (self->has_target)
        base = fmin(base, bound_of(&self->pencil, 1));
    *is_done = false;
    for (int try = 0; try < MOST_OFFSETS && !*is_done; try++) {
        self->home = self->shift = base - offset * fmax(fabs(base), 1);
        BSV_TRY(try_shift(self, self->shift, is_done, error));
        if (!self->has_target && least < base)
            base = least;
        else
            offset = bsv_grown_offset(offset);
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
                               BSV_FIRST_OFFSET * fmax(fabs(value), 1));
    return margin < distance / 8 ? value - copysign(margin, theta) : NAN;
}

bsv_code TYPED(bsv_approach)(bsv_search *self, double closer, bsv_error *error) {
    enum { MOST_TRIES = 3 };
    for (int try = 0; try < MOST_TRIES; try++) {
        bool is_good = false;
        BSV_TRY(try_shift(self, closer, &is_good, error));
        if (is_good) {
            self->shift = closer;
            break;
        }
        closer -= (closer - self->shift) / (try == 0 ? 8 : 2);
    }
    return BSV_SUCCESS;
}
