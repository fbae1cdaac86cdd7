/* Shows that no eigenvalue was missed. The pairs that were found are orthonormal and have small
 * residuals, so each stands for an eigenvalue of its own. If the inertia counts no more than those
 * within some distance, they are all that there are. */
#include "ops/eigh/sparse/search.h"

/* Sets `*count` to the number of eigenvalues whose distance is below `reach`, or to BSV_NO_COUNT.
 */
static bsv_code count_within(bsv_search *self, double reach, int32_t *count, bsv_error *error) {
    if (!self->has_target)
        return TYPED(bsv_shifted_count)(&self->shifted, reach, count, error);
    int32_t below = *count = 0;
    if (reach <= 0)
        return BSV_SUCCESS;
    BSV_TRY(TYPED(bsv_shifted_count)(&self->shifted, self->target - reach, &below, error));
    if (below != BSV_NO_COUNT)
        BSV_TRY(TYPED(bsv_shifted_count)(&self->shifted, self->target + reach, count, error));
    *count = below == BSV_NO_COUNT || *count < below ? BSV_NO_COUNT : *count - below;
    return BSV_SUCCESS;
}

/* Counts in the gap that follows the first `found` pairs, unless that is too narrow. Without
 * pivoting, a factorization can be unstable at one point by chance, so it tries several. */
static bsv_code count_after(bsv_search *self, int found, int32_t *count, bsv_error *error) {
    static const double shares[] = {0.29, 0.53, 0.11};
    const double start = self->pairs[found - 1].distance;
    const double gap =
        (found < self->lanczos.locked ? self->pairs[found].distance : self->next_distance) - start;
    *count = BSV_NO_COUNT;
    if (!(gap > 8 * DBL_EPSILON * uncertainty_of(self, found - 1) && isfinite(gap)))
        return BSV_SUCCESS;
    for (size_t try = 0; try < sizeof shares / sizeof *shares && *count == BSV_NO_COUNT; try++)
        BSV_TRY(count_within(self, start + shares[try] * gap, count, error));
    return BSV_SUCCESS;
}

/* If the K-th value has too many copies to find them all, it counts just short of them. Any of them
 * will then do for the remaining places. Sets `*found` to the number of pairs within that reach. */
static bsv_code count_before(bsv_search *self, int *found, int32_t *count, bsv_error *error) {
    enum { LEAST_BLURS = 16, MOST_BLURS = 1 << 16 };
    const bsv_found_pair *pairs = self->pairs;
    const int last = self->wanted - 1;
    const double blur = DBL_EPSILON * uncertainty_of(self, last);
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
    if (locked == self->pencil.massive_rows)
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
