// A kernel for each step of the stages. Neighbouring threads take neighbouring columns, so that
// their accesses to arrays that are stored by rows coalesce.
#include "cuda/stages/steps.h"

#include "cuda/device/launch.cuh"

namespace bsv {

constexpr int STEP_THREADS = 128;

// Sets `at` to this thread's position, and returns whether that is within the box. A division in 32
// bits is several times faster than one in 64, and serves all but the largest boxes.
BSV_INLINE bool find_position(const bsv_step &step, bsv_position &at) {
    const int64_t index = int64_t(blockIdx.x) * STEP_THREADS + threadIdx.x;
    const int64_t count = step.items * step.rows * step.columns;
    if (count <= INT32_MAX) {
        const uint32_t line = uint32_t(index) / uint32_t(step.columns);
        at = {line / uint32_t(step.rows), line % uint32_t(step.rows), index - line * step.columns};
    } else {
        const int64_t line = index / step.columns;
        at = {line / step.rows, line % step.rows, index % step.columns};
    }
    return index < count;
}

#define DEFINE_KERNEL(name, job)                                                                   \
    __global__ void step_##name(const __grid_constant__ bsv_step step) {                           \
        bsv_position at;                                                                           \
        if (find_position(step, at))                                                               \
            bsv_##name##_step(&step.job, at);                                                      \
    }
BSV_EACH_STEP(DEFINE_KERNEL)

} // namespace bsv

cudaError_t bsv_launch_step(const bsv_step *step, cudaStream_t stream) {
    using namespace bsv;
#define LIST_KERNEL(name, job) step_##name,
    static void (*const kernels[])(bsv_step) = {BSV_EACH_STEP(LIST_KERNEL)};
    const int64_t count = step->items * step->rows * step->columns;
    return launch(kernels[step->kind], (count + STEP_THREADS - 1) / STEP_THREADS, STEP_THREADS,
                  stream, *step);
}
