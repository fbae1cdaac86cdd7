// The roots of the secular equation
//
//     1 + Σₖ wₖ / (dₖ − λ) = 0,
//
// whose poles dₖ ascend strictly and whose weights wₖ are positive. The root j lies between the
// poles j and j + 1. It is found as an offset from the nearer of them, so that its distance from
// every pole has a small relative error (Li, "Solving secular equations stably and efficiently",
// LAPACK Working Note 89, 1993).
//
// Each step keeps the term of that pole exactly, and replaces all the others by one pole and a
// constant that have their value and first two derivatives. So it converges cubically.
#pragma once

#include "cuda/device/scalar.cuh"

namespace bsv {

template <class R>
struct alignas(2 * sizeof(R)) Pole {
    R value, weight;
};

template <class R>
struct alignas(2 * sizeof(R)) Root {
    R origin, offset;

    // Returns `pole` − λ.
    BSV_INLINE R distance_to(R pole) const { return (pole - origin) - offset; }
};

// The sum of some terms of the equation.
template <class R>
struct Terms {
    R value = 1, size = 1; // the second adds them without their signs
    R slope = 0, bend = 0; // the first derivative, and half of the second

    BSV_INLINE void add(R weight, R distance) {
        const R closeness = inverse(distance), term = weight * closeness, rate = term * closeness;
        value += term;
        size += fabs(term);
        slope += rate;
        bend = fma(rate, closeness, bend);
    }
};

// Adds up the terms at `point`, except those of the `skipped` poles from `first_skipped` on.
template <class R>
BSV_INLINE Terms<R> other_terms(const Pole<R> *poles, int count, Root<R> point, int first_skipped,
                                unsigned skipped) {
    Terms<R> terms;
#pragma unroll 4
    for (int k = 0; k < count; k++) {
        const Pole<R> pole = poles[k];
        terms.add(unsigned(k - first_skipped) < skipped ? 0 : pole.weight,
                  point.distance_to(pole.value));
    }
    return terms;
}

// Returns the root y of  value + slope·(y − x) / (1 − κ (y − x)) = weight / y,  with κ = bend /
// slope.
template <class R>
BSV_INLINE R root_of_model(const Terms<R> &others, R weight, R x) {
    const R kappa = others.slope > 0 ? others.bend * inverse(others.slope) : 0,
            p = fma(kappa, x, R(1));
    const R a = fma(-others.value, kappa, others.slope), c = weight * p;
    const R b = fma(weight, kappa, fma(others.value, p, -others.slope * x));
    const R square = max(fma(b, b, 4 * a * c), Limits<R>::least_normal);
    const R sum = fma(square, inverse_sqrt(square), fabs(b));
    return (b > 0 ? 2 * c : sum) * inverse(b > 0 ? sum : 2 * a);
}

// Sets `root` to the root j, and returns whether it has converged.
template <class R>
BSV_INLINE bool solve_secular(const Pole<R> *poles, int count, int j, Root<R> &root) {
    // The model serves the first steps, and bisection makes sure of the rest.
    constexpr int MOST_MODEL_STEPS = 24, MOST_STEPS = 100;
    // After a step of this relative size, which is about ½ eps^⅓, the error is below eps.
    constexpr R LAST_STEP = sizeof(R) == 4 ? R(0x1p-9) : R(0x1p-19);
    constexpr R EPSILON = Limits<R>::epsilon;

    // The root is at the distance x from the pole `own`, on the given side, and low < x ≤ high.
    const bool is_last = j == count - 1;
    const Pole<R> next = poles[is_last ? j : j + 1];
    R x = R(0.5) * (next.value - poles[j].value), side = 1;
    for (int k = 0; is_last && k < count; k++)
        x = fma(poles[k].weight, 1 + 4 * EPSILON, x);
    Terms<R> others = other_terms(poles, count, {poles[j].value, x}, j, 2);
    int own = j;
    if (!is_last) {
        const bool is_nearer_next = fma(others.value, x, next.weight) < poles[j].weight;
        others.add(is_nearer_next ? poles[j].weight : next.weight, is_nearer_next ? -x : x);
        own += is_nearer_next;
        side = is_nearer_next ? -1 : 1;
    }
    const Pole<R> pole = poles[own];
    R low = 0, high = x;
    for (int step = 0;; step++) {
        others.value *= side;
        others.bend *= side;
        const R excess = fma(others.value, x, -pole.weight);
        (excess > 0 || step == 0 ? high : low) = x;
        const R y = root_of_model(others, pole.weight, x);
        const bool is_noise = fabs(excess) <= 2 * EPSILON * fma(others.size, x, pole.weight);
        const bool is_close = fabs(y - x) <= LAST_STEP * x;
        const bool has_converged = is_close || is_noise || high - low <= 2 * EPSILON * high;
        root = {pole.value, side * (is_close ? y : x)};
        if (has_converged || step == MOST_STEPS)
            return has_converged;
        if (y > low && y < high && step < MOST_MODEL_STEPS)
            x = y;
        else
            x = 2 * low > high ? R(0.5) * (low + high)
                               : sqrt(max(low, high * R(0x1p-20))) * sqrt(high);
        others = other_terms(poles, count, {pole.value, side * x}, own, 1);
    }
}

} // namespace bsv
