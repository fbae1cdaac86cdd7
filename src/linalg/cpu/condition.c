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
#include "base/scalar.h"

/* Returns the index of the largest entry of A⁻ᴴ sign(y). Overwrites `y`. */
static int64_t point_to_column(bsv_inverse inverse, scalar *y) {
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
    return index;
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
        if (next.index == best.index)
            break;
        for (int64_t i = 0; i < inverse.n; i++)
            y[i] = (real)(i == next.index);
        inverse.apply(inverse.factors, false, y);
        for (int64_t i = 0; i < inverse.n; i++)
            next.norm1 += magnitude(y[i]);
        if (round > 0 && !(next.norm1 > best.norm1))
            break;
        best = next;
    }
    return best;
}
