// The method `fused` of eig.
#include "ops/eig/kernels.h"
#include "ops/eig/solver.cuh"

namespace bsv {

template <class T, class Crew>
using EigFirstTry = EigSolver<T, T, Crew>;

// The iteration waits mostly for its own steps. So where shared memory holds the T and Z of only
// one item in complex128, but the T of several, Z stays in global memory. The other types gain
// nothing.
template <class T>
cudaError_t launch_eig(const bsv_crew_batch &batch, bsv_crew_needs *needs, cudaStream_t stream) {
    const int n = batch.a.matrices.rows, without_z = (n + 1) * (n + 4) * int(sizeof(T));
    const bool spills_z = sizeof(T) == 16 && n > WARP && 4 * without_z > batch.shared_room &&
                          2 * without_z <= batch.shared_room;
    bsv_crew_batch own = batch;
    own.shared_room = spills_z ? without_z : batch.shared_room;
    return launch_in_usual_crews<EigFirstTry, T>(
        own, needs, std::min(whole_warps(2 * n), MOST_BLOCK_THREADS), stream);
}

} // namespace bsv

cudaError_t bsv_launch_eig(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                           cudaStream_t stream) {
    return bsv::with_type(batch->a.matrices.type, [&](auto zero) {
        return bsv::launch_eig<decltype(zero)>(*batch, needs, stream);
    });
}
