// The inverse of a crew's matrix in its own place, by Gauss–Jordan elimination with partial
// pivoting (Higham, Accuracy and Stability of Numerical Algorithms, 2nd edition, 2002,
// section 14.4).
#pragma once

#include "cuda/device/crew.cuh"

namespace bsv {

// Replaces `a` by its inverse with the columns in another order, which no norm notices. A singular
// matrix leaves Inf or NaN. `column` is scratch for n numbers. It begins and ends with `sync`.
template <class Crew, class W>
BSV_INLINE void invert_up_to_order(int n, Held<W> a, W *column) {
    for (int k = 0; k < n; k++) {
        Crew::sync();
        const int p = row_of_key<BSV_CREW_MAX_SIZE>(reduce_range<Crew>(
            k, n, Max(), [&](int i) { return pivot_key<BSV_CREW_MAX_SIZE>(a(i, k), i); }));
        Crew::each(0, n, [&](int i) { column[i] = a(i == k ? p : (i == p ? k : i), k); });
        Crew::sync();
        const W per_pivot = reciprocal(column[k]);
        // The row p, once it has taken the place of the row k, is eliminated from the others.
        Crew::each_line(0, n, [&](auto line) {
            const int j = line.index;
            const W pivotal = j == k || !line.live ? per_pivot : a(p, j) * per_pivot;
            const W displaced = line.live ? a(k, j) : W{};
            if constexpr (IS_BLOCK<Crew>)
                __syncwarp(); // the lanes of a line have read those
            line.share(0, n, [&](int i) {
                const W old = j == k ? W{} : (i == p ? displaced : a(i, j));
                a(i, j) = i == k ? pivotal : mul_add(-column[i], pivotal, old);
            });
        });
    }
    Crew::sync();
}

} // namespace bsv
