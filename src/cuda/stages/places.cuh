// How the threads of a kernel divide the places of a step's box (stages/step.h). Neighbouring
// threads take neighbouring columns, so that their accesses to arrays that are stored by rows
// coalesce.
#pragma once

#include <algorithm>

#include "cuda/device/launch.cuh"
#include "stages/step.h"

namespace bsv {

constexpr int STEP_THREADS = 128;

// The sizes of a box.
struct Box {
    int64_t items, rows, columns;

    __host__ __device__ int64_t count() const { return items * rows * columns; }

    // A division in 32 bits is several times faster than one in 64, and serves all but the largest
    // boxes.
    BSV_INLINE bsv_position operator[](int64_t index) const {
        if (count() <= INT32_MAX) {
            const uint32_t line = uint32_t(index) / uint32_t(columns), item = line / uint32_t(rows);
            return {item, line - item * uint32_t(rows), uint32_t(index) - line * uint32_t(columns)};
        }
        const int64_t line = index / columns;
        return {line / rows, line % rows, index % columns};
    }
};

__host__ __device__ inline Box box_of(const bsv_step &step) {
    return {step.items, step.rows, step.columns};
}

// Calls visit(position) for this thread's share of the box.
template <class Visit>
BSV_INLINE void for_each_place(Box box, Visit visit) {
#pragma unroll 1
    for (int64_t index = int64_t(blockIdx.x) * STEP_THREADS + threadIdx.x; index < box.count();
         index += int64_t(gridDim.x) * STEP_THREADS)
        visit(box[index]);
}

// Launches a kernel that calls for_each_place. Starting a thread block takes longer than most steps
// do, so in a large box each thread has several places.
template <class Kernel, class... Arguments>
cudaError_t launch_places(Kernel kernel, Box box, cudaStream_t stream,
                          const Arguments &...arguments) {
    constexpr int64_t MOST_BLOCKS = 8192;
    return launch(kernel, std::min((box.count() + STEP_THREADS - 1) / STEP_THREADS, MOST_BLOCKS),
                  STEP_THREADS, stream, arguments...);
}

// The value of bsv_type for the C++ type T.
template <class T>
constexpr bsv_type TYPE_OF = Scalar<T>::is_complex
                                 ? (sizeof(RealOf<T>) == 8 ? BSV_COMPLEX128 : BSV_COMPLEX64)
                                 : (sizeof(T) == 8 ? BSV_FLOAT64 : BSV_FLOAT32);

// Returns an entry of matrices that are known to be of type T.
template <class T>
BSV_INLINE T &entry_of(const bsv_items &items, int64_t item, int64_t row, int64_t column) {
    return static_cast<T *>(
        items.data)[item * items.item_step + row * items.row_step + column * items.column_step];
}

// Launchers of the steps that have a kernel of their own, which loads ahead or serves several
// places at once. stages/step.h lists those that are fused.
cudaError_t launch_build_and_measure(const bsv_step &step, cudaStream_t stream);
cudaError_t launch_multiply(const bsv_step &step, cudaStream_t stream);
cudaError_t launch_find_close(const bsv_step &step, cudaStream_t stream);
cudaError_t launch_project(const bsv_step &step, cudaStream_t stream);
cudaError_t launch_derivatives(const bsv_step &step, cudaStream_t stream);
cudaError_t launch_add_head(const bsv_step &step, cudaStream_t stream);
cudaError_t launch_add_number(const bsv_step &step, cudaStream_t stream);
cudaError_t launch_bin(const bsv_step &step, cudaStream_t stream);
cudaError_t launch_move(const bsv_step &step, cudaStream_t stream);
cudaError_t launch_list_unmasked(const bsv_step &step, cudaStream_t stream);

} // namespace bsv
