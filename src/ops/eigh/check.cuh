// From sums over an item to its residual. docs/operations.md gives the formulas.
#pragma once

#include "cuda/device/stored.cuh"
#include "ops/eigh/kernels.h"

namespace bsv {

// Each thread adds its share. For vectors, `first` is ‖AV − VΛ‖² and `second` is ‖VᴴV − I‖²; for
// values only they are Σλ − tr A and Σλ².
struct Sums {
    double norm2 = 0, first = 0, second = 0;

    BSV_INLINE void add_value(double value) {
        first += value;
        second += value * value;
    }

    // A lane's rows of the scaled matrix.
    template <class L>
    BSV_INLINE void add_rows(const typename L::Rows &rows) {
        typename L::Real squares = 0;
#pragma unroll
        for (int r = 0; r < L::rows; r++) {
            typename L::Real diagonal = 0;
#pragma unroll
            for (int j = 0; j < L::size; j++) {
                squares = dot_add(rows[r][j], rows[r][j], squares);
                // A selection would become an index, and move the rows out of their registers.
                if (j / L::lanes == r)
                    diagonal = fma(real(rows[r][j]), typename L::Real(j == L::row(r)), diagonal);
            }
            first -= diagonal;
        }
        norm2 += squares;
    }

    template <int LANES>
    BSV_INLINE Sums of_group() const {
        return {group_reduce<LANES>(norm2, Sum()), group_reduce<LANES>(first, Sum()),
                group_reduce<LANES>(second, Sum())};
    }
};

BSV_INLINE void judge(const bsv_eigh_batch &batch, int64_t item, Sums total) {
    const double norm = sqrt(total.norm2);
    const double residual =
        batch.vectors ? worse(relative(sqrt(total.first), norm), sqrt(total.second / batch.k))
                      : relative(worse(fabs(total.first) / sqrt(double(batch.a.n)),
                                       fabs(sqrt(total.second) - norm)),
                                 norm);
    record_residual(batch.verdicts, item, residual);
}

} // namespace bsv
