// The logarithm of a general matrix on the GPU: see linalg/gpu/schur_function.cuh. With A scaled by
// 2⁻ᵖ, s square roots take T to I + Y with a small Y, and then
//
//     log T = p log(2) I + 2^s (Y − Y² / 2 + Y³ / 3 − …).
//
// A matrix near I takes that series without a Schur form. The residual is ‖exp X − A‖ / ‖A‖,
// divided by the factor by which rounding errors grow in that exponential.
#include "linalg/gpu/exponential.cuh"
#include "linalg/gpu/schur_function.cuh"
#include "linalg/images.h"
#include "ops/logm/kernels.h"

namespace bsv {

template <class W, class Crew>
struct LogarithmSolver : SchurFunction<Crew> {
    using Base = SchurFunction<Crew>;
    using Base::batch;
    using Base::error;
    using Base::n;
    using Base::spare;
    using Base::t;
    using Base::z;
    static constexpr int MOST_ROOTS = 32, TERMS = 18; // which leave (1 / 8)¹⁸ / 19 of the first
    bool *ones, *next_ones;

    BSV_HOST_AND_DEVICE LogarithmSolver(const bsv_crew_batch &batch, Crew,
                                        typename Crew::Memory &memory)
        : Base(batch, memory), ones(memory.template take<bool>(n)),
          next_ones(memory.template take<bool>(n)) {}

    BSV_INLINE double distance_from_identity() const {
        return one_norm<Crew>(n,
                              [&](int i, int j) { return modulus(t(i, j) - identity<W>(i, j)); });
    }

    // Replaces I + Y by `factor` times its logarithm, by Horner's rule. It overwrites E.
    BSV_INLINE void sum_series(double factor) const {
        const Held<W> y = error;
        Held<W> sum = spare, next = t;
        this->assign(y, [&](int i, int j) { return t(i, j) - identity<W>(i, j); });
        this->assign(sum, [&](int i, int j) { return y(i, j) * (factor / TERMS); });
#pragma unroll 1
        for (int k = TERMS - 1; k > 0; k--) {
            multiply<Crew>(n, n, n, y, sum, [&](int i, int j, W product) {
                next(i, j) = mul_add(y(i, j), factor / k, -product);
            });
            Crew::sync();
            exchange_values(sum, next);
        }
        static_assert(TERMS % 2 == 0, "the last sum must be in T");
    }

    // Takes roots until T is near I. Returns 2^s, or Inf if there were too many.
    BSV_INLINE double approach_identity(bool is_active) const {
        double factor = 1;
        for (int roots = 0; roots < MOST_ROOTS; roots++) {
            is_active &= !(distance_from_identity() <= BSV_NEAR_IDENTITY);
            if (!Crew::any(is_active))
                break;
            Crew::sync();
            this->take_root(is_active);
            factor *= is_active ? 2 : 1;
        }
        return is_active ? INFINITY : factor;
    }

    // X is in `t`, and `scale` is that of A.
    BSV_INLINE double residual_of(int64_t item, double scale, bool is_sound) const {
        const double size = frobenius_norm<Crew>(n, n, t), shift = log(scale);
        this->assign(
            t, [&](int i, int j) { return is_sound ? t(i, j) + identity<W>(i, j) * shift : W{}; });
        Exponential<W, Crew> exponential = {n, t, spare, z, ones, next_ones};
        const double growth = exponential.compute(exponential.squarings_for(
            one_norm<Crew>(n, [&](int i, int j) { return modulus(t(i, j)); })));
        this->load(item, t);
        const auto a = [&](int i, int j) { return t(i, j) * scale; };
        const double misfit =
            frobenius_norm<Crew>(n, n, [&](int i, int j) { return z(i, j) - a(i, j); });
        // The growth counts from a matrix of the norm REACH, but the first squarings add little.
        const double counted = max(max(growth * exponential.REACH, size), 1.0);
        return isfinite(growth) ? misfit / frobenius_norm<Crew>(n, n, a) / counted : INFINITY;
    }

    BSV_INLINE Verdict solve(int64_t item) const {
        const bool is_taken = Base::takes(batch, item);
        this->load(item, t);
        const bool is_near = distance_from_identity() <= BSV_NEAR_IDENTITY;
        const bool is_hermitian = equals_its_adjoint<Crew>(n, t, 1);
        const double whole = scale_of<Crew>(n, n, t).factor, scale = is_near ? 1 : whole;
        this->assign(t, [&](int i, int j) {
            return is_taken && !is_near ? t(i, j) * scale : identity<W>(i, j);
        });
        bool is_sound = this->decompose() && is_taken;
        W *logarithms = this->scratch; // of the eigenvalues, which the roots would blur
        Crew::each_in_turn(0, n, [&](int i) {
            logarithms[i] = {log(abs2(t(i, i))) / 2 - log(scale), atan2(t(i, i).im, t(i, i).re)};
        });
        const double factor = approach_identity(is_sound);
        const double estimate = frobenius_norm<Crew>(n, n, error) * (is_near ? 0 : factor);
        this->load(item, spare);
        this->assign(t, [&](int i, int j) { return is_near ? spare(i, j) : t(i, j); });
        this->assign(z, [&](int i, int j) { return is_near ? identity<W>(i, j) : z(i, j); });
        sum_series(factor);
        this->assign(t, [&](int i, int j) { return i == j && !is_near ? logarithms[i] : t(i, j); });
        is_sound &= this->restore(estimate);
        mirror_lower_triangle<Crew>(is_hermitian ? n : 0, t);
        is_sound &= this->store(item, is_taken);
        return {is_sound ? BSV_OK : BSV_INACCURATE,
                batch.outcomes.residual ? residual_of(item, scale, is_sound) : 0};
    }
};

} // namespace bsv

cudaError_t bsv_launch_logm(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                            cudaStream_t stream) {
    return bsv::launch_schur_function<bsv::LogarithmSolver>(*batch, needs, stream);
}
