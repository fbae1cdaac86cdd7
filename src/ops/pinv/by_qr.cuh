// The pseudoinverse of a matrix of full rank on the GPU, computed in the type Number. Let W be A,
// or Aᵀ if A is wide. If W = Q R is well-conditioned, then
//
//     P = Q R⁻ᴴ,    W⁺ = Pᴴ.
//
// Any other item is left to the retry, which finds its rank.
#pragma once

#include "core/sweep.h"
#include "cuda/device/crew_launch.cuh"
#include "cuda/device/grading.cuh"
#include "linalg/gpu/crew_qr.cuh"
#include "ops/pinv/check.cuh"
#include "ops/pinv/op.h"

namespace bsv {

template <class T, class Number, class Crew>
struct PinvByQr : TakesAll {
    using Real = RealOf<Number>;
    const bsv_crew_batch &batch;
    Crew crew;
    bool is_wide;
    CrewQr<Number, Crew> qr; // Q becomes P
    Held<Number> g;

    BSV_HOST_AND_DEVICE PinvByQr(const bsv_crew_batch &batch, Crew crew,
                                 typename Crew::Memory &memory)
        : batch(batch), crew(crew), is_wide(batch.a.matrices.rows < batch.a.matrices.columns),
          qr(is_wide ? batch.a.matrices.columns : batch.a.matrices.rows,
             is_wide ? batch.a.matrices.rows : batch.a.matrices.columns, memory),
          g(memory.template take_matrix<Number>(qr.n, batch.options.no_check ? 0 : qr.n)) {}

    // Writes the scaled W to the place of R, and returns its scale.
    BSV_INLINE Scale<Real> load(int64_t item) const {
        crew.template load<T>(is_wide ? transposed(batch.a.matrices) : batch.a.matrices, item,
                              qr.r);
        const Scale<Real> scale = scale_of<Crew>(qr.m, qr.n, qr.r);
        Crew::each_entry(qr.m, qr.n, [&](int i, int j) { qr.r(i, j) = qr.r(i, j) * scale.factor; });
        return scale;
    }

    BSV_INLINE void divide_by_adjoint_of_r() const {
        Crew::each(0, qr.n, [&](int j) { qr.weights[j] = 1 / real(qr.r(j, j)); });
        Crew::sync();
        Crew::each_in_turn(0, qr.m, [&](int i) {
            for (int j = qr.n - 1; j >= 0; j--) {
                const Number known = WholeLine::reduce(
                    j + 1, qr.n, Sum(), [&](int l) { return qr.q(i, l) * conj(qr.r(j, l)); });
                qr.q(i, j) = (qr.q(i, j) - known) * qr.weights[j];
            }
        });
        Crew::sync();
    }

    // Whether the rows and the columns of the loaded W are all near its largest entry in size.
    BSV_INLINE bool is_even() const {
        constexpr Real LEAST = Real(1) / (1 << BSV_UNEVEN_BITS);
        int is_uneven = false;
        Crew::sync();
        Crew::each_line(0, qr.m + qr.n, [&](auto line) {
            const int k = line.index;
            is_uneven |= line.reduce(0, k < qr.m ? qr.n : qr.m, Max(), [&](int l) {
                return rough_size(k < qr.m ? qr.r(k, l) : qr.r(l, k - qr.m));
            }) < LEAST && line.leads();
        });
        return !Crew::reduce(is_uneven, Max());
    }

    // The largest ‖W‖ ‖P‖ at which the rank is clearly full, and the type keeps enough digits. No
    // scaling would gain any for an even matrix.
    BSV_INLINE double harmless_condition(bool is_even) const {
        return min(IS_DOUBLE<Real> ? (is_even ? 0x1p32 : 0x1p16) : 0x1p14,
                   1 / max(batch.options.rcond, BSV_SWEEP_RCOND_EPSILONS * batch.uncertainty));
    }

    BSV_INLINE Verdict solve(int64_t item) const {
        const int m = qr.m, n = qr.n;
        const Scale<Real> scale = load(item);
        const Real norm = frobenius_norm<Crew>(m, n, qr.r);
        qr.factor();
        divide_by_adjoint_of_r();
        const Real condition = norm * frobenius_norm<Crew>(m, n, qr.q);
        const bool is_zero = norm == 0 && !batch.has_term_sizes;
        const Scale<RealOf<T>> of_result(reduce_matrix<Crew>(m, n, Max(), [&](int i, int j) {
            const T stored = is_zero ? T{} : convert<T>(conj(qr.q(i, j)) * scale.factor);
            qr.r(i, j) = convert<Number>(stored);
            qr.q(i, j) = conj(qr.r(i, j)) * scale.inverse; // as it is stored
            return magnitude_bits(stored);
        }));
        crew.template store<T>(qr.r,
                               is_wide ? result_of(batch, BSV_PINV_INVERSE, m, n)
                                       : transposed(result_of(batch, BSV_PINV_INVERSE, n, m)),
                               item);
        if (Crew::member() == 0)
            static_cast<int32_t *>(batch.results[BSV_PINV_RANK])[item] = is_zero ? 0 : n;
        const double limit = of_result.finite ? harmless_condition(true) : 0;
        bool is_sound = is_zero || condition < min(limit, harmless_condition(false));
        const bool needs_even = !is_sound && condition < limit;
        Verdict verdict;
        if (Crew::any(needs_even || (is_sound && batch.outcomes.residual))) {
            load(item);
            if (Crew::any(needs_even))
                is_sound |= is_even() && needs_even;
            if (batch.outcomes.residual)
                verdict.residual = penrose_residual<Crew>(m, n, qr.r, qr.q, g);
        }
        verdict.status = scale.finite ? (is_sound ? BSV_OK : BSV_INACCURATE) : BSV_NONFINITE;
        return verdict;
    }
};

} // namespace bsv
