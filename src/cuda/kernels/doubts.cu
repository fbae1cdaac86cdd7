// Tells whether a batch needs a retry, without copying its statuses to the host.
#include "doubts.h"
#include "launch.cuh"

namespace bsv {

constexpr int THREADS = 256, STATUSES_A_BLOCK = 16 * THREADS;

__global__ void find_doubts(const uint8_t *status, int64_t count, int *flag) {
    const int64_t first = int64_t(blockIdx.x) * STATUSES_A_BLOCK + threadIdx.x;
    bool found = false;
#pragma unroll
    for (int i = 0; i < STATUSES_A_BLOCK; i += THREADS) {
        const uint8_t own = status[min(first + i, count - 1)];
        found |= own == BSV_NO_CONVERGENCE || own == BSV_INACCURATE;
    }
    if (__syncthreads_or(found) && threadIdx.x == 0)
        *flag = 1;
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_find_doubts(const uint8_t *status, int64_t count, int *flag,
                                   cudaStream_t stream) {
    return launch(find_doubts, (count + STATUSES_A_BLOCK - 1) / STATUSES_A_BLOCK, THREADS, stream,
                  status, count, flag);
}
