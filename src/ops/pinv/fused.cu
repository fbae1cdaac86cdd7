// The method `fused` of pinv.
#include "ops/pinv/by_qr.cuh"
#include "ops/pinv/kernels.h"

namespace bsv {

template <class T, class Crew>
using PinvFirstTry = PinvByQr<T, T, Crew>;

} // namespace bsv

cudaError_t bsv_launch_pinv(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                            cudaStream_t stream) {
    using namespace bsv;
    const bsv_matrices &a = batch->a.matrices;
    return with_type(a.type, [&](auto zero) {
        return launch_in_usual_crews<PinvFirstTry, decltype(zero)>(
            *batch, needs, threads_for_lines(std::min(a.rows, a.columns)), stream);
    });
}
