// Balancing, which prepares a general matrix for the QR iteration (Parlett and Reinsch, Numer.
// Math. 13, 1969). A permutation moves to the ends the rows and columns whose eigenvalues stand on
// the diagonal already. Powers of two then bring each other row and its column to the same size,
// where the diagonal counts too, which protects the eigenvectors (James, Langou and Lowery, "On
// matrix balancing and eigenvector computation", 2014). Throughout, the given matrix is Z A Z⁻¹.
#pragma once

#include "cuda/device/crew.cuh"
#include "cuda/device/grading.cuh"

namespace bsv {

// The functions need the crew's writes to be visible, and leave their own so.
template <class W, class Crew>
struct Balance {
    using Real = RealOf<W>;
    int n;
    Held<W> a, z;            // `z` starts as I
    bool has_z;              // otherwise it is not touched
    int first = 0, last = n; // the range of the rows that are not isolated

    // Whether line i has nothing beside the diagonal within that range.
    BSV_INLINE bool is_isolated(int i, bool as_row) const {
        int k = first;
        while (k < last && (k == i || rough_size(as_row ? a(i, k) : a(k, i)) == 0))
            k++;
        return k == last;
    }

    // Exchanges the variables p and q.
    BSV_INLINE void exchange_variables(int p, int q) const {
        Crew::sync();
        Crew::each(0, n, [&](int i) {
            exchange_values(a(i, p), a(i, q));
            if (has_z)
                exchange_values(z(i, p), z(i, q));
        });
        Crew::sync();
        Crew::each(0, n, [&](int j) { exchange_values(a(p, j), a(q, j)); });
        Crew::sync();
    }

    BSV_INLINE void permute() {
        for (;;) { // a key above n stands for a row, and one from 1 to n for a column
            const int key = reduce_range<Crew>(first, last, Max(), [&](int i) {
                return is_isolated(i, true) ? n + 1 + i : (is_isolated(i, false) ? n - i : 0);
            });
            if (!Crew::any(key > 0))
                return;
            const int from = key > n ? key - n - 1 : (key > 0 ? n - key : 0);
            exchange_variables(from, key > n ? --last : (key > 0 ? first++ : 0));
        }
    }

    // Returns the power of two by which a column of that size grows, and its row shrinks.
    static BSV_INLINE int evening_power(Real column, Real row) {
        const bool can_scale = column > 0 && row > 0;
        return can_scale ? (exponent_of(row) - exponent_of(column)) / 2 : 0;
    }

    // Whether scaling would gain enough to be worth its time.
    BSV_INLINE bool is_uneven() const {
        enum { WORTHWHILE_POWER = 2 };
        int most = 0;
        Crew::each_line(first, last, [&](auto line) {
            const int i = line.index;
            const int power = evening_power(
                line.reduce(first, last, Sum(), [&](int k) { return rough_size(a(k, i)); }),
                line.reduce(first, last, Sum(), [&](int k) { return rough_size(a(i, k)); }));
            most = max(most, max(power, -power));
        });
        return Crew::reduce(most, Max()) >= WORTHWHILE_POWER;
    }

    // Scales the variable i if `may_scale` and if that helps, and returns whether it has.
    BSV_INLINE bool scale_variable(int i, bool may_scale) const {
        enum { LARGEST_POWER = 60 };
        const Real column =
            reduce_range<Crew>(first, last, Sum(), [&](int k) { return rough_size(a(k, i)); });
        const Real row =
            reduce_range<Crew>(first, last, Sum(), [&](int k) { return rough_size(a(i, k)); });
        const int power = min(max(evening_power(column, row), -LARGEST_POWER), +LARGEST_POWER);
        const Real up = Scale<Real>::from_exponent(Limits<Real>::bias + power);
        const Real down = inverse_of_scale(up);
        const bool scales = may_scale && column * up + row * down < Real(0.95) * (column + row);
        Crew::sync();
        Crew::each(0, scales ? n : 0, [&](int k) {
            if (k != i) {
                a(k, i) = a(k, i) * up;
                a(i, k) = a(i, k) * down;
            }
            if (has_z)
                z(k, i) = z(k, i) * up;
        });
        Crew::sync();
        return scales;
    }

    // Returns false if the sizes have not settled in time.
    BSV_INLINE bool scale(bool may_scale) const {
        enum { MOST_PASSES = 200 };
        bool has_changed = is_uneven() && may_scale;
        for (int pass = 0; pass < MOST_PASSES && Crew::any(has_changed); pass++) {
            const bool is_active = has_changed;
            has_changed = false;
#pragma unroll 1
            for (int i = 0; i < n; i++)
                has_changed |= scale_variable(i, is_active && i >= first && i < last);
        }
        return !has_changed;
    }
};

} // namespace bsv
