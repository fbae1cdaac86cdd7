// The kernel that calls a step's function once for each place, and the choice of the steps for
// which another kernel is faster.
#include "cuda/stages/steps.h"

#include "cuda/stages/places.cuh"

namespace bsv {

#define DEFINE_KERNEL(name, job)                                                                   \
    __global__ void step_##name(const __grid_constant__ bsv_step step) {                           \
        for_each_place(box_of(step), [&](bsv_position at) { bsv_##name##_step(&step.job, at); });  \
    }
BSV_EACH_STEP(DEFINE_KERNEL)

static cudaError_t launch_plain(const bsv_step &step, cudaStream_t stream) {
#define LIST_KERNEL(name, job) step_##name,
    static void (*const kernels[])(bsv_step) = {BSV_EACH_STEP(LIST_KERNEL)};
    return launch_places(kernels[step.kind], box_of(step), stream, step);
}

} // namespace bsv

cudaError_t bsv_launch_step(const bsv_step *step, cudaStream_t stream) {
    using namespace bsv;
    switch (step->kind) {
    case BSV_STEP_clear:
        return cudaMemsetAsync(step->clear.to, step->clear.value, size_t(step->columns), stream);
    case BSV_STEP_move:
        return launch_move(*step, stream);
    case BSV_STEP_list_unmasked:
        return launch_list_unmasked(*step, stream);
    case BSV_STEP_build_and_measure:
        return launch_build_and_measure(*step, stream);
    case BSV_STEP_multiply:
        return launch_multiply(*step, stream);
    case BSV_STEP_find_close:
        return launch_find_close(*step, stream);
    case BSV_STEP_project:
        return step->property.left.data == step->property.right.data && !step->property.onto.data
                   ? launch_project(*step, stream)
                   : launch_plain(*step, stream);
    case BSV_STEP_derivatives:
        return launch_derivatives(*step, stream);
    case BSV_STEP_add_head: // both kernels give the same bits
        return step->sum.terms >= WARP ? launch_add_head(*step, stream)
                                       : launch_plain(*step, stream);
    case BSV_STEP_add_number:
        return step->sum.amounts[0].type == BSV_FLOAT64 || step->sum.amounts[0].type == BSV_FLOAT32
                   ? launch_add_number(*step, stream)
                   : launch_plain(*step, stream);
    case BSV_STEP_bin:
        return launch_bin(*step, stream);
    default:
        return launch_plain(*step, stream);
    }
}
