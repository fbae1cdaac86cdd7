// The determinant of a sparse matrix from the pivots of R A C, apart from the sign of its
// permutations:
//
//     det A = Π pivotₖ / (Π rᵢ · Π cᵢ).
#pragma once

#include "linalg/gpu/angle.cuh"
#include "linalg/gpu/sparse_system.cuh"

namespace bsv {

// A sum of terms of about 1 or less. They are added as pairs of whole numbers, so that the sum is
// the same with any number of workers.
struct OrderlessSum {
    static constexpr double UNITS = 0x1p26;
    double high = 0, low = 0;

    BSV_INLINE void add(double term) {
        const double units = term * UNITS;
        high += rint(units);
        low += rint((units - rint(units)) * UNITS);
    }
    BSV_INLINE double total(const Team &team) const {
        const double whole = team.reduce(high, Sum());
        return (whole + team.reduce(low, Sum()) / UNITS) / UNITS;
    }
};

struct Determinant {
    double logarithm;  // of the magnitude; NaN if the reciprocal of a pivot may lack digits
    double half_turns; // the sum of the pivots' angles over π, which is 0 for real ones only if all
                       // are positive
};

// It is a barrier.
template <class T, class Factors>
BSV_INLINE Determinant determinant_of(const Team &team, const Matrix<T> &matrix,
                                      const Factors &factors) {
    double exponent = 0;
    OrderlessSum of_mantissas, angle;
    factors.share_inverse_pivots([&](T inverse) {
        const double size = magnitude(inverse);
        exponent += size * Limits<RealOf<T>>::negligible < 1 ? logb(size) : NAN;
        of_mantissas.add(log(size * unit_scale(size)));
        angle.add(half_turns(inverse));
    });
    team.share(matrix.batch.rows, [&](int k) {
        exponent += logb(matrix.row_scale[k]) + logb(matrix.column_scale[k]);
    });
    exponent = team.reduce(exponent, Sum());
    return {0 - fma(exponent, M_LN2, of_mantissas.total(team)), 0 - angle.total(team)};
}

} // namespace bsv
