// The method `fused` of qr. As on the CPU, each column is scaled by a power of two of its own, and
// the residual is the larger of
//
//     maxⱼ ‖Q rⱼ − aⱼ‖ / ‖aⱼ‖    and    ‖QᴴQ − I‖ / √k.
#include "cuda/device/crew_launch.cuh"
#include "linalg/gpu/crew_qr.cuh"
#include "ops/qr/kernels.h"
#include "ops/qr/op.h"

namespace bsv {

template <class T, class Crew>
struct QrSolver : TakesAll {
    using Real = RealOf<T>;
    const bsv_crew_batch &batch;
    Crew crew;
    Real *scales; // of the columns
    CrewQr<T, Crew> qr;

    BSV_HOST_AND_DEVICE QrSolver(const bsv_crew_batch &batch, Crew crew,
                                 typename Crew::Memory &memory)
        : batch(batch), crew(crew), scales(memory.template take<Real>(batch.a.matrices.columns)),
          qr(batch.a.matrices.rows, batch.a.matrices.columns, memory) {}

    BSV_INLINE void scale_columns() const {
        Crew::each_line(0, qr.n, [&](auto column) {
            const int j = column.index;
            const Scale<Real> scale(
                column.reduce(0, qr.m, Max(), [&](int i) { return magnitude_bits(qr.r(i, j)); }));
            column.share(0, qr.m, [&](int i) { qr.r(i, j) = qr.r(i, j) * scale.factor; });
            if (column.leads())
                scales[j] = scale.factor;
        });
    }

    // Underflow in R is no error of the method.
    BSV_INLINE Real residual_of(int64_t item) const {
        const Stored<const T> a = matrix_of<const T>(batch.a.matrices, item);
        Real worst2 = 0;
        Crew::each_line(0, qr.n, [&](auto column) {
            const int j = column.index;
            const Real scale = scales[j];
            const Complex<Real> sums = column.reduce(0, qr.m, Sum(), [&](int i) {
                const T given = a(i, j) * scale;
                T misfit = -given;
                for (int l = 0; l < min(j + 1, qr.k); l++)
                    misfit = mul_add(qr.q(i, l), qr.r(l, j) * scale, misfit);
                return Complex<Real>{abs2(misfit), abs2(given)};
            });
            worst2 = worse(
                worst2, relative(sums.re, max(sums.im, abs2(scale * Limits<Real>::least_normal))));
        });
        const Real skew = misfit_of_product<Crew>(qr.k, qr.k, qr.m, adjoint_of(qr.q), qr.q,
                                                  [](int i, int j) { return identity<T>(i, j); });
        return worse(sqrt(Crew::reduce(worst2, Worst())), skew / sqrt(Real(qr.k)));
    }

    // An entry of A that is not finite leaves one in R.
    BSV_INLINE Verdict solve(int64_t item) const {
        crew.template load<T>(batch.a.matrices, item, qr.r);
        scale_columns();
        qr.factor();
        const Scale<Real> of_r(reduce_matrix<Crew>(qr.k, qr.n, Max(), [&](int i, int j) {
            return magnitude_bits(qr.r(i, j) = qr.r(i, j) * inverse_of_scale(scales[j]));
        }));
        crew.template store<T>(qr.q, result_of(batch, BSV_QR_Q, qr.m, qr.k), item);
        crew.template store<T>(qr.r, result_of(batch, BSV_QR_R, qr.k, qr.n), item);
        return {of_r.finite ? BSV_OK : BSV_NONFINITE,
                batch.outcomes.residual ? residual_of(item) : 0};
    }
};

} // namespace bsv

cudaError_t bsv_launch_qr(const bsv_crew_batch *batch, bsv_crew_needs *needs, cudaStream_t stream) {
    using namespace bsv;
    return with_type(batch->a.matrices.type, [&](auto zero) {
        return launch_in_usual_crews<QrSolver, decltype(zero)>(
            *batch, needs, threads_for_lines(batch->a.matrices.columns), stream);
    });
}
