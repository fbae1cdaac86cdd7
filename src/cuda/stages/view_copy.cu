// Copies between a strided array and a packed one. Each thread copies one element, so the accesses
// to the packed array coalesce.
#include "cuda/stages/view_copy.h"

#include "cuda/device/launch.cuh"

namespace bsv {

constexpr int COPY_THREADS = 256;

template <class Element>
__global__ void copy_view(const __grid_constant__ bsv_view_copy_job job) {
    const int64_t index = int64_t(blockIdx.x) * COPY_THREADS + threadIdx.x;
    if (index >= job.count)
        return;
    int64_t number = job.first + index, offset = 0;
    for (int axis = job.view.rank - 1; axis >= 0; axis--) {
        offset += number % job.view.lengths[axis] * job.view.strides[axis];
        number /= job.view.lengths[axis];
    }
    Element &strided = reinterpret_cast<Element *>(job.view.data)[offset];
    Element &packed = static_cast<Element *>(job.packed)[index];
    if (job.to_view)
        strided = packed;
    else
        packed = strided;
}

__global__ void write_points(const __grid_constant__ bsv_point_span span) {
    const int64_t at = int64_t(blockIdx.x) * COPY_THREADS + threadIdx.x;
    if (at < span.count)
        bsv_write_point(&span, at);
}

} // namespace bsv

cudaError_t bsv_launch_points(const bsv_point_span *span, cudaStream_t stream) {
    using namespace bsv;
    return launch(write_points, (span->count + COPY_THREADS - 1) / COPY_THREADS, COPY_THREADS,
                  stream, *span);
}

cudaError_t bsv_launch_view_copy(const bsv_view_copy_job *job, cudaStream_t stream) {
    using namespace bsv;
    const int64_t blocks = (job->count + COPY_THREADS - 1) / COPY_THREADS;
    switch (job->view.element_bytes) {
    case 1:
        return launch(copy_view<uint8_t>, blocks, COPY_THREADS, stream, *job);
    case 4:
        return launch(copy_view<uint32_t>, blocks, COPY_THREADS, stream, *job);
    case 8:
        return launch(copy_view<uint64_t>, blocks, COPY_THREADS, stream, *job);
    case 16:
        return launch(copy_view<Complex<double>>, blocks, COPY_THREADS, stream, *job);
    default:
        return cudaErrorInvalidValue;
    }
}
