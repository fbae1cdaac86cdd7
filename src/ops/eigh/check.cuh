// The sums that the GPU checks of eigh collect for an item, and the residual that follows from
// them. docs/operations.md gives the formulas.
#pragma once

#include "cuda/device/stored.cuh"
#include "ops/eigh/kernels.h"

namespace bsv {

// The sums for one item, to which each thread adds its share. `norm2` is ‖A‖². With eigenvectors,
// `first` is ‖A V − V Λ‖² and `second` is ‖VᴴV − I‖². For values only, `first` is Σλ − tr A and
// `second` is Σλ².
struct Sums {
    double norm2 = 0, first = 0, second = 0;

    // Adds one eigenvalue of the scaled matrix, for values only.
    BSV_INLINE void add_value(double value) {
        first += value;
        second += value * value;
    }

    // Adds a lane's rows of the scaled matrix to ‖A‖², and subtracts their diagonal from `first`.
    template <class L>
    BSV_INLINE void add_rows(const typename L::Rows &rows) {
        typename L::Real squares = 0;
#pragma unroll
        for (int r = 0; r < L::rows; r++) {
            typename L::Real diagonal = 0;
#pragma unroll
            for (int j = 0; j < L::size; j++) {
                squares = dot_add(rows[r][j], rows[r][j], squares);
                // The diagonal entry is picked by multiplying with 0 or 1. The compiler would turn
                // a selection into an index, which moves the rows out of their registers.
                if (j / L::lanes == r)
                    diagonal = fma(real(rows[r][j]), typename L::Real(j == L::row(r)), diagonal);
            }
            first -= diagonal;
        }
        norm2 += squares;
    }

    // Returns the totals over the LANES lanes that serve the item.
    template <int LANES>
    BSV_INLINE Sums of_group() const {
        return {group_reduce<LANES>(norm2, Sum()), group_reduce<LANES>(first, Sum()),
                group_reduce<LANES>(second, Sum())};
    }
};

// Computes the residual of `item` from its complete sums, and records it. One thread calls it.
BSV_INLINE void judge(const bsv_eigh_batch &batch, int64_t item, Sums total) {
    const double norm = sqrt(total.norm2);
    const double residual =
        batch.vectors ? worse(relative(sqrt(total.first), norm), sqrt(total.second / batch.k))
                      : relative(worse(fabs(total.first) / sqrt(double(batch.a.n)),
                                       fabs(sqrt(total.second) - norm)),
                                 norm);
    record_residual(batch.outcomes, item, residual);
}

} // namespace bsv
