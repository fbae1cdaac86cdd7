// The kernels of the grouping stage (stages/group_steps.h).
#include "cuda/stages/places.cuh"

namespace bsv {

constexpr int MOVES_A_THREAD = 4;

// A thread loads all its units before it stores the first.
template <class Unit>
__global__ void move_units(const __grid_constant__ bsv_move_job job, Box box) {
    const int64_t first = int64_t(blockIdx.x) * STEP_THREADS * MOVES_A_THREAD + threadIdx.x;
    Unit units[MOVES_A_THREAD];
    Unit *targets[MOVES_A_THREAD];
#pragma unroll
    for (int64_t k = 0; k < MOVES_A_THREAD; k++) {
        const bsv_position at = box[min(first + k * STEP_THREADS, box.count() - 1)];
        char *whole = bsv_unit_at(&job, at, true), *group = bsv_unit_at(&job, at, false);
        units[k] = *reinterpret_cast<const Unit *>(job.puts_back ? group : whole);
        targets[k] = reinterpret_cast<Unit *>(job.puts_back ? whole : group);
    }
#pragma unroll
    for (int64_t k = 0; k < MOVES_A_THREAD; k++)
        if (first + k * STEP_THREADS < box.count())
            *targets[k] = units[k];
}

cudaError_t launch_move(const bsv_step &step, cudaStream_t stream) {
    constexpr int EACH = STEP_THREADS * MOVES_A_THREAD;
    const int unit = step.move.unit;
    return launch(unit == 8   ? move_units<uint64_t>
                  : unit == 4 ? move_units<uint32_t>
                              : move_units<uint8_t>,
                  (box_of(step).count() + EACH - 1) / EACH, STEP_THREADS, stream, step.move,
                  box_of(step));
}

constexpr int LISTED_A_LANE = 16;

BSV_INLINE bool is_kept(const bsv_items &mask, int64_t item) {
    return mask.type == BSV_UINT8 ? entry_of<uint8_t>(mask, item, 0, 0) != 0
                                  : fabs(bsv_load(&mask, item, 0, 0).re) > 0;
}

// Each warp reserves room in the list for the kept items of its stretch, and writes them in order.
__global__ void list_unmasked(const __grid_constant__ bsv_list_job job, int64_t count) {
    const int lane = int(threadIdx.x % WARP);
    const int64_t warp = (int64_t(blockIdx.x) * STEP_THREADS + threadIdx.x) / WARP;
    const int64_t first = warp * WARP * LISTED_A_LANE + lane;
    bool kept[LISTED_A_LANE];
    int own = 0;
#pragma unroll
    for (int64_t k = 0; k < LISTED_A_LANE; k++) {
        kept[k] = is_kept(job.mask, min(first + k * WARP, count - 1)) && first + k * WARP < count;
        own += kept[k];
    }
    const int total = group_reduce<WARP>(own, Sum());
    int place = group_broadcast<WARP>(lane == 0 ? atomicAdd(job.count, total) : 0, 0);
#pragma unroll
    for (int64_t k = 0; k < LISTED_A_LANE; k++) {
        const unsigned lanes = __ballot_sync(ALL_LANES, kept[k]);
        if (kept[k])
            job.items[place + __popc(lanes & ((1U << lane) - 1))] = int32_t(first + k * WARP);
        place += __popc(lanes);
    }
}

cudaError_t launch_list_unmasked(const bsv_step &step, cudaStream_t stream) {
    constexpr int EACH = STEP_THREADS * LISTED_A_LANE;
    return launch(list_unmasked, (step.items + EACH - 1) / EACH, STEP_THREADS, stream, step.list,
                  step.items);
}

} // namespace bsv
