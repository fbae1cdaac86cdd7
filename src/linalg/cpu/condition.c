/* Hager's estimate of ‖A⁻¹‖₁ (W. W. Hager, "Condition estimates", SIAM J. Sci. Stat. Comput. 5,
 * 1984). From y = A⁻¹ x, each round computes
 *
 *     j = argmax |A⁻ᴴ sign(y)|ⱼ,    y = A⁻¹ eⱼ,
 *
 * until ‖y‖₁ stops growing. That norm is a lower bound of ‖A⁻¹‖₁, and is usually close to it.
 *
 * LAPACK starts from an x of ones, which is orthogonal to the null vectors of whole families of
 * matrices. Here x is random. */
#include "linalg/cpu/condition.h"

#include "base/random.h"
#include "cpu/typed/entries.h"

enum { OVERFLOWED = -1 };

static bool has_overflowed(int64_t n, const scalar *y) {
    return !(largest_of(y, n) <= REAL_MAX / 2);
}

/* Returns the index of the largest entry of A⁻ᴴ sign(y), or OVERFLOWED. The entries that are still
 * finite would then point to a harmless column. Overwrites `y`. */
static int64_t point_to_column(bsv_inverse inverse, scalar *y) {
    if (has_overflowed(inverse.n, y))
        return OVERFLOWED;
    for (int64_t i = 0; i < inverse.n; i++)
        y[i] = y[i] == 0 ? 1 : y[i] / (real)magnitude(y[i]);
    inverse.apply(inverse.factors, true, y);
    int64_t index = 0;
    double largest = 0;
    for (int64_t i = 0; i < inverse.n; i++)
        if (magnitude(y[i]) > largest) {
            largest = magnitude(y[i]);
            index = i;
        }
    return has_overflowed(inverse.n, y) ? OVERFLOWED : index;
}

bsv_inverse_column TYPED(bsv_largest_inverse_column)(bsv_inverse inverse, uint64_t key, int rounds,
                                                     void *vector) {
    scalar *y = vector;
    for (int64_t i = 0; i < inverse.n; i++)
        y[i] = (real)(1 + bsv_random_uniform(key, (uint64_t)i) / 2);
    inverse.apply(inverse.factors, false, y);
    bsv_inverse_column best = {.index = -1};
    for (int round = 0; round < rounds; round++) {
        bsv_inverse_column next = {.index = point_to_column(inverse, y)};
        if (next.index == OVERFLOWED)
            return (bsv_inverse_column){.norm1 = INFINITY};
        if (next.index == best.index)
            break;
        for (int64_t i = 0; i < inverse.n; i++)
            y[i] = (real)(i == next.index);
        inverse.apply(inverse.factors, false, y);
        for (int64_t i = 0; i < inverse.n; i++)
            next.norm1 += magnitude(y[i]);
        if (next.norm1 <= best.norm1 && round > 0)
            break;
        best = next;
    }
    return best;
}
