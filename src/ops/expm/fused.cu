// The series of expm: see linalg/gpu/exponential.cuh. Its first try leaves a Hermitian matrix to
// eigh, unless that is small. The result of a Hermitian matrix is made Hermitian, and that of a
// skew-Hermitian one unitary. The residual is
//
//     ‖A X − X A‖ / (‖A‖ ‖X‖).
//
// It computes in the type W, and leaves an item to the retry if the squarings may have cost it more
// than about a third of its digits in single precision, or than ten in double.
#include "cuda/device/retry.cuh"
#include "linalg/gpu/exponential.cuh"
#include "linalg/images.h"
#include "ops/expm/kernels.h"

namespace bsv {

template <class T, class W, class Crew>
struct ExpmSolver : TakesAll {
    using Real = RealOf<W>;
    static constexpr int MOST_GROWTH_BITS = IS_DOUBLE<Real> ? 32 : 8;
    const bsv_crew_batch &batch;
    Crew crew;
    int n;
    bool *ones, *next_ones;
    Held<W> a, spare, x;

    BSV_HOST_AND_DEVICE ExpmSolver(const bsv_crew_batch &batch, Crew crew,
                                   typename Crew::Memory &memory)
        : batch(batch), crew(crew), n(batch.a.matrices.rows), ones(memory.template take<bool>(n)),
          next_ones(memory.template take<bool>(n)), a(memory.template take_matrix<W>(n, n)),
          spare(memory.template take_matrix<W>(n, n)), x(memory.template take_matrix<W>(n, n)) {}

    // Each step X ← X (3 I − XᴴX) / 2 squares the distance `skew` from a unitary matrix (Higham,
    // Functions of Matrices, 2008, section 8.3).
    BSV_INLINE void make_unitary(Real skew) const {
        constexpr Real ENOUGH = 2 * Limits<RealOf<T>>::epsilon;
        for (; Crew::any(skew > ENOUGH); skew *= skew) {
            const int size = skew > ENOUGH ? n : 0;
            multiply<Crew>(size, size, n, adjoint_of(x), x, [&](int i, int j, W sum) {
                spare(i, j) = (identity<W>(i, j) - sum) * Real(0.5);
                a(i, j) = x(i, j);
            });
            Crew::sync();
            multiply<Crew>(size, size, n, a, spare,
                           [&](int i, int j, W sum) { x(i, j) = x(i, j) + sum; });
            Crew::sync();
        }
    }

    BSV_INLINE Real residual_of(int64_t item) const {
        crew.template load<T>(batch.a.matrices, item, a);
        multiply<Crew>(n, n, n, a, x, [&](int i, int j, W sum) { spare(i, j) = sum; });
        Crew::sync();
        return relative(misfit_of_product<Crew>(n, n, n, x, a, spare),
                        frobenius_norm<Crew>(n, n, a) * frobenius_norm<Crew>(n, n, x));
    }

    // Whether X is finite in the type T. Its norm has shown that, unless T is narrower than W.
    BSV_INLINE bool fits() const {
        if constexpr (std::is_same_v<T, W>)
            return true;
        else
            return frobenius_norm<Crew>(n, n, x) < FLT_MAX;
    }

    BSV_INLINE Verdict solve(int64_t item) const {
        crew.template load<T>(batch.a.matrices, item, a);
        const Real norm = one_norm<Crew>(n, [&](int i, int j) { return modulus(a(i, j)); });
        const bool is_hermitian = equals_its_adjoint<Crew>(n, a, 1);
        const bool is_skew = equals_its_adjoint<Crew>(n, a, -1);
        const int squarings = Exponential<W, Crew>::squarings_for(norm);
        const bool is_in_reach = squarings <= MOST_GROWTH_BITS;
        const bool is_finite = !Crew::any(!is_in_reach) || scale_of<Crew>(n, n, a).finite;
        const bool is_for_eigh =
            std::is_same_v<T, W> && is_hermitian && is_finite && norm > BSV_SMALL_EXPONENT;
        if (!Crew::any(!is_for_eigh))
            return {BSV_PENDING};
        const Real growth = Exponential<W, Crew>{n, a, spare, x, ones, next_ones}.compute(
            is_in_reach && !is_for_eigh ? squarings : 0);
        bool is_sound = is_in_reach && growth <= Real(1.5 * (1LL << MOST_GROWTH_BITS));
        mirror_lower_triangle<Crew>(is_hermitian ? n : 0, x);
        make_unitary(is_skew && is_sound && squarings > 0 ? 4 * growth * Limits<Real>::epsilon : 0);
        is_sound &= fits();
        crew.template store<T>(x, result_of(batch, 0, n, n), item);
        const int status = is_for_eigh ? BSV_PENDING : (is_sound ? BSV_OK : BSV_INACCURATE);
        return {is_finite ? status : BSV_NONFINITE,
                batch.outcomes.residual ? residual_of(item) : 0};
    }
};

template <class T, class Crew>
using ExpmFirstTry = ExpmSolver<T, T, Crew>;

template <class T>
struct ExpmRetry : ExpmSolver<T, Wide<T>, BlockCrew> {
    BSV_HOST_AND_DEVICE ExpmRetry(const bsv_crew_batch &batch, Scratch &scratch)
        : ExpmSolver<T, Wide<T>, BlockCrew>(batch, BlockCrew(), scratch) {}
};

} // namespace bsv

cudaError_t bsv_launch_expm(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                            cudaStream_t stream) {
    using namespace bsv;
    return with_type(batch->a.matrices.type, [&](auto zero) {
        using T = decltype(zero);
        return launch_in_usual_crews<ExpmFirstTry, T>(
            *batch, needs, threads_for_products<T>(batch->a.matrices.rows), stream);
    });
}

cudaError_t bsv_launch_expm_retry(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                                  cudaStream_t stream) {
    using namespace bsv;
    const bsv_matrices &a = batch->a.matrices;
    if (a.type == BSV_FLOAT32)
        return launch_retry<ExpmRetry<float>>(*batch, needs, threads_for_products<double>(a.rows),
                                              stream);
    if (a.type == BSV_COMPLEX64)
        return launch_retry<ExpmRetry<Complex<float>>>(
            *batch, needs, threads_for_products<Complex<double>>(a.rows), stream);
    return bsv_launch_no_retry(batch, needs, stream);
}
