/* Shows that no eigenvalue was missed. The pairs that were found are orthonormal and have small
 * residuals, so each stands for an eigenvalue of its own. If the inertia counts no more than those
 * within some distance, they are all that there are. */
#include "ops/eigh/sparse/search.h"

/* Sets `*count` to the number of eigenvalues whose distance is below `reach`, or to BSV_NO_COUNT.
 */
static bsv_code count_within(bsv_search *self, double reach, int32_t *count, bsv_error *error) {
    int32_t below = self->pencil.multipliers;
    double end = reach;
    *count = 0;
    if (self->has_target) {
        const double size = fabs(self->target), side = copysign(1, self->target);
        if (reach <= -size)
            return BSV_SUCCESS;
        const double ends[] = {-side * reach, side * (reach + 2 * size)};
        end = fmax(ends[0], ends[1]);
        BSV_TRY(TYPED(bsv_shifted_count)(&self->shifted, fmin(ends[0], ends[1]), &below, error));
    }
    if (below != BSV_NO_COUNT)
        BSV_TRY(TYPED(bsv_shifted_count)(&self->shifted, end, count, error));
    *count = below == BSV_NO_COUNT || *count < below ? BSV_NO_COUNT : *count - below;
    return BSV_SUCCESS;
}

/* Counts in the gap that follows the first `found` pairs, unless that is too narrow. */
static bsv_code count_after(bsv_search *self, int found, int32_t *count, bsv_error *error) {
    const double start = self->pairs[found - 1].distance;
    const double gap =
        (found < self->lanczos.locked ? self->pairs[found].distance : self->next_distance) - start;
    *count = BSV_NO_COUNT;
    if (!(gap > 8 * DBL_EPSILON * uncertainty_of(self, found - 1) && isfinite(gap)))
        return BSV_SUCCESS;
    for (int try = 0; try < BSV_COUNT_TRIES && *count == BSV_NO_COUNT; try++)
        BSV_TRY(count_within(self, start + bsv_share_of_gap(try) * gap, count, error));
    return BSV_SUCCESS;
}

/* If the K-th value has too many copies to find them all, it counts just short of them. Any of them
 * will then do for the remaining places. Sets `*found` to the number of pairs within that reach. */
static bsv_code count_before(bsv_search *self, int *found, int32_t *count, bsv_error *error) {
    enum { LEAST_BLURS = 16, MOST_BLURS = 1 << 16 };
    const bsv_found_pair *pairs = self->pairs;
    const int last = self->wanted - 1;
    double blur = 0; /* the largest of the copies */
    for (int k = 0; k < self->lanczos.locked; k++) {
        const double own = DBL_EPSILON * uncertainty_of(self, k);
        if (fabs(pairs[k].distance - pairs[last].distance) <= LEAST_BLURS * own)
            blur = fmax(blur, own);
    }
    *count = BSV_NO_COUNT;
    for (int blurs = LEAST_BLURS; blurs <= MOST_BLURS && *count == BSV_NO_COUNT; blurs *= 16) {
        const double margin = blurs * blur;
        *found = last;
        while (*found > 0 && pairs[*found].distance - pairs[*found - 1].distance < 2 * margin)
            --*found;
        if (pairs[last].distance - pairs[*found].distance <= MOST_BLURS * blur)
            BSV_TRY(count_within(self, pairs[*found].distance - margin, count, error));
    }
    return BSV_SUCCESS;
}

bsv_code TYPED(bsv_count_missing)(bsv_search *self, int *missing, bsv_error *error) {
    const int locked = self->lanczos.locked;
    *missing = BSV_NONE_MISSING;
    if (locked == self->pencil.most_values)
        return BSV_SUCCESS;
    int32_t count = BSV_NO_COUNT;
    int found = self->wanted - 1;
    while (count == BSV_NO_COUNT && found < locked)
        BSV_TRY(count_after(self, ++found, &count, error));
    const int room = self->most_pairs - locked, spare = locked - self->wanted;
    /* Very many may be missing although the first K are right. */
    if (count != found && (spare >= BSV_SPARE_PAIRS || room == 0)) {
        int32_t count_short = BSV_NO_COUNT;
        int found_short = 0;
        BSV_TRY(count_before(self, &found_short, &count_short, error));
        if (count_short != BSV_NO_COUNT || room == 0) {
            count = count_short;
            found = found_short;
        }
    }
    if (count == BSV_NO_COUNT && room > 0)
        *missing = (int)bsv_min(room, spare + BSV_LANCZOS_BLOCK);
    else
        *missing = count < found ? BSV_CANNOT_COUNT : count - found;
    return BSV_SUCCESS;
}

bsv_code TYPED(bsv_has_lost_value)(bsv_search *self, bool *is_so, bsv_error *error) {
    const bsv_found_pair *pairs = self->pairs;
    const double start = bsv_start_of_gap(pairs, self->wanted), end = BSV_GAP_ABOVE_ZERO * start;
    double highest = self->has_target ? 0 : self->next_distance;
    bool is_indefinite = false;
    *is_so = highest >= start && highest < end;
    for (int k = 0; k < self->lanczos.locked; k++) {
        is_indefinite |= pairs[k].value <= -start;
        *is_so |= pairs[k].value >= start && pairs[k].value < end;
        highest = fmax(highest, pairs[k].value);
    }
    *is_so &= !is_indefinite;
    if (start == 0 || is_indefinite || *is_so || highest >= end || self->has_target)
        return BSV_SUCCESS;
    int32_t before = BSV_NO_COUNT, after = BSV_NO_COUNT;
    BSV_TRY(count_within(self, start, &before, error));
    BSV_TRY(count_within(self, end, &after, error));
    *is_so = before == BSV_NO_COUNT || after != before;
    return BSV_SUCCESS;
}
