// The retry of pinv on the GPU. An item in single precision first takes by_qr.cuh in double. With
// the SVD W = U S Vᴴ of linalg/gpu/wide_rank.cuh, cut to its rank,
//
//     P = U S⁻¹ Vᴴ,    W⁺ = Pᴴ.
#include "linalg/gpu/wide_rank.cuh"
#include "ops/pinv/by_qr.cuh"
#include "ops/pinv/kernels.h"
#include "ops/pinv/op.h"

namespace bsv {

template <class T>
struct PinvBySvd : WideRank<T> {
    using W = Wide<T>;
    using WideRank<T>::batch;
    using WideRank<T>::svd;

    BSV_HOST_AND_DEVICE PinvBySvd(const bsv_crew_batch &batch, Scratch &scratch)
        : WideRank<T>(batch, scratch) {}

    BSV_INLINE Verdict solve(int64_t item) {
        const int rank = this->find_rank(item), rows = svd.rows, columns = svd.columns;
        if (rank < 0)
            return {};
        const Held<W> u = {svd.left_data, pitch_for_lines(rows)};
        const Held<W> v = {svd.right_data, pitch_for_lines(columns)};
        __syncthreads();
        for_each_entry(columns, columns, [&](int i, int k) {
            v(i, k) = svd.values[k] > this->cutoff ? v(i, k) * (1 / svd.values[k]) : W{};
        });
        __syncthreads();
        const Stored<T> inverse =
            matrix_of<T>(result_of(batch, BSV_PINV_INVERSE, svd.n, svd.m), item);
        const auto stored = [&](int i, int j) -> T & {
            return svd.is_adjoint ? inverse(i, j) : inverse(j, i);
        };
        const auto as_p = [&](W entry) { return svd.is_adjoint ? entry : conj(entry); };
        multiply<BlockCrew>(rows, columns, columns, u, adjoint_of(v), [&](int i, int j, W sum) {
            stored(i, j) = convert<T>(as_p(sum) * svd.scale);
        });
        __syncthreads();
        const double back = inverse_of_scale(svd.scale);
        for_each_entry(rows, columns,
                       [&](int i, int j) { u(i, j) = as_p(convert<W>(stored(i, j))) * back; });
        if (threadIdx.x == 0)
            static_cast<int32_t *>(batch.results[BSV_PINV_RANK])[item] = rank;
        const auto w = [&](int i, int j) { return svd.w(item, i, j); };
        return {BSV_OK, penrose_residual<BlockCrew>(rows, columns, w, u, v)};
    }
};

template <class T>
struct PinvRetry {
    Scratch of_qr; // the two use the same memory in turn
    PinvByQr<T, Wide<T>, BlockCrew> by_qr;
    PinvBySvd<T> by_svd;

    BSV_HOST_AND_DEVICE PinvRetry(const bsv_crew_batch &batch, Scratch &scratch)
        : of_qr(scratch), by_qr(batch, BlockCrew(), of_qr), by_svd(batch, scratch) {
        if (of_qr.shared_used > scratch.shared_used)
            scratch.shared_used = of_qr.shared_used;
        if (of_qr.slot_used > scratch.slot_used)
            scratch.slot_used = of_qr.slot_used;
    }

    BSV_INLINE Verdict solve(int64_t item) {
        if constexpr (!IS_DOUBLE<RealOf<T>>) {
            const Verdict verdict = by_qr.solve(item);
            if (verdict.status == BSV_OK)
                return verdict;
            __syncthreads();
        }
        return by_svd.solve(item);
    }
};

} // namespace bsv

cudaError_t bsv_launch_pinv_retry(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                                  cudaStream_t stream) {
    return bsv::launch_typed_retry<bsv::PinvRetry>(*batch, needs,
                                                   bsv::lines_for_rank(batch->a.matrices), stream);
}
