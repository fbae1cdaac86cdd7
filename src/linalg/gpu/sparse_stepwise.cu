// The estimate and the refinement of sparse_solving.cuh for factors that a library holds. Each
// kernel does what lies between two of the library's solves. A Team has one lane.
#include "linalg/gpu/sparse_solving.cuh"

namespace bsv {

template <class T>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    estimate_step(const __grid_constant__ bsv_sparse_batch batch, int step) {
    const Team team(1, batch.matrices);
    const SharedPlaces places(batch, team, team.index);
    const Strided<T> y = vector_of<T>(batch, team, batch.estimate_vectors);
    double &picked = batch.progress[team.index];
    if (step == 0) {
        start_estimate(team, places, batch.rows, batch.properties[team.index].norm1, y);
    } else if (step == 1) {
        take_signs(team, batch.rows, y);
    } else if (step == 2) {
        const int index = pick_column(team, places, batch.rows, y);
        if (team.worker == 0)
            picked = index;
    } else {
        judge_condition(batch, team, places, measure_column(team, batch.rows, int(picked), y), y);
    }
}

// `progress` holds the componentwise error so far, or 0 once the refinement has finished.
template <class T>
__global__ void __launch_bounds__(MOST_TEAM_THREADS)
    refinement_step(const __grid_constant__ bsv_sparse_batch batch, int step, bool *goes_on) {
    const Team team(1, batch.items * batch.rhs_count);
    const double before = step > 1 ? batch.progress[team.index] : double(INFINITY);
    if (before == 0)
        return;
    Refinement<T, SharedPlaces> refinement(batch, team);
    if (step == 0)
        return refinement.start();
    refinement.errors.componentwise = before;
    refinement.advance(step == 1);
    refinement.report();
    if (team.worker == 0)
        batch.progress[team.index] = refinement.is_active ? refinement.errors.componentwise : 0;
    if (team.worker == 0 && refinement.is_active)
        *goes_on = true;
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_estimate_step(const bsv_sparse_batch *batch, int step, cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        return launch(estimate_step<decltype(zero)>, batch->matrices, batch->threads, stream,
                      *batch, step);
    });
}

cudaError_t bsv_launch_refinement_step(const bsv_sparse_batch *batch, int step, bool *goes_on,
                                       cudaStream_t stream) {
    return with_type(batch->type, [&](auto zero) {
        return launch(refinement_step<decltype(zero)>, batch->items * batch->rhs_count,
                      batch->threads, stream, *batch, step, goes_on);
    });
}
