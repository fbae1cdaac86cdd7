// The kernels that give each item to a crew, and record what became of it.
//
// A Solver<T, Crew> serves items that are stored in the type T. Its constructor from (batch, crew,
// memory) lays out its arrays. The whole crew calls its function solve(item), which writes the
// results and returns one Verdict to all. Its function `takes` says which items it solves.
#pragma once

#include "cuda/device/crew.cuh"
#include "cuda/device/crew_batch.h"
#include "cuda/device/share.cuh"

namespace bsv {

// What became of an item. By default it is left to the next retry.
struct Verdict {
    int status = BSV_INACCURATE;
    double residual = 0;
};

// The base of a Solver that solves every item.
struct TakesAll {
    static BSV_INLINE bool takes(const bsv_crew_batch &, int64_t) { return true; }
};

// Describes a result that has a matrix of the problem's type for each item.
BSV_INLINE bsv_matrices result_of(const bsv_crew_batch &batch, int result, int rows, int columns) {
    return {batch.a.matrices.type,      rows,        columns,
            batch.a.matrices.row_major, batch.count, batch.results[result]};
}

BSV_INLINE bool keeps_results(const bsv_crew_batch &batch, int status) {
    return status == BSV_OK ||
           (status == BSV_ILL_CONDITIONED && batch.options.keep_ill_conditioned);
}

// Fills the results of a failed item with NaN, but leaves the rcond of an ill-conditioned one. With
// all its bits set, a number is NaN in either precision, and −1 as an integer.
template <class Crew>
BSV_INLINE void blank_results(const bsv_crew_batch &batch, int64_t item, int status) {
#pragma unroll 1
    for (int i = 0; i < batch.result_count; i++) {
        const int64_t words = batch.result_bytes[i] / 4;
        if (status == BSV_ILL_CONDITIONED && batch.results[i] == batch.outcomes.rcond)
            continue;
#pragma unroll 1
        for (int64_t at = Crew::member(); at < words; at += Crew::members())
            static_cast<uint32_t *>(batch.results[i])[item * words + at] = UINT32_MAX;
    }
}

// Records the verdict on an item, and returns its status. An item that a retry could not solve
// keeps its residual. The crew must have called `sync` since it last wrote a result.
template <class Crew>
BSV_INLINE int conclude(const bsv_crew_batch &batch, int64_t item, Verdict verdict, bool is_retry) {
    const bool is_solved = keeps_results(batch, verdict.status);
    if (verdict.status == BSV_OK && !(float(verdict.residual) <= batch.outcomes.tolerance))
        verdict.status = BSV_INACCURATE;
    if (!keeps_results(batch, verdict.status))
        blank_results<Crew>(batch, item, verdict.status);
    if (Crew::member() == 0) {
        batch.outcomes.status[item] = verdict.status;
        if (batch.outcomes.residual && (is_solved || !is_retry || !is_for_retry(verdict.status)))
            batch.outcomes.residual[item] = is_solved ? float(verdict.residual) : NAN;
    }
    return verdict.status;
}

template <class Solver, class Crew>
BSV_INLINE void solve_and_conclude(const bsv_crew_batch &batch, Solver solver, int64_t item) {
    const bool is_taken = Solver::takes(batch, item);
    if (!Crew::any(is_taken))
        return;
    const Verdict verdict = solver.solve(item);
    Crew::sync();
    if (is_taken)
        conclude<Crew>(batch, item, verdict, false);
}

template <class Solver>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    solve_by_blocks(const __grid_constant__ bsv_crew_batch batch) {
    Scratch scratch = {shared_at<char>(0), batch.scratch + blockIdx.x * batch.slot_bytes,
                       batch.shared_room};
    const Solver solver(batch, BlockCrew(), scratch);
    for (int64_t item = blockIdx.x; item < batch.count; item += gridDim.x)
        solve_and_conclude<Solver, BlockCrew>(batch, solver, item);
}

template <class Solver>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    solve_by_shared_blocks(const __grid_constant__ bsv_crew_batch batch) {
    SharedScratch memory = {shared_at<char>(0)};
    solve_and_conclude<Solver, SharedBlockCrew>(batch, Solver(batch, SharedBlockCrew(), memory),
                                                blockIdx.x);
}

constexpr int MOST_GROUP_THREADS = 4 * WARP;

template <class Solver, class Crew>
__global__ void __launch_bounds__(MOST_GROUP_THREADS)
    solve_by_groups(const __grid_constant__ bsv_crew_batch batch, int item_bytes) {
    const int in_block = int(threadIdx.x) / Crew::LANES;
    const int64_t item = int64_t(blockIdx.x) * (blockDim.x / Crew::LANES) + in_block;
    if (item - in_block % Crew::CREWS >= batch.count)
        return;
    typename Crew::Memory memory = {{shared_at<char>(in_block * item_bytes)}};
    solve_and_conclude<Solver, Crew>(batch, Solver(batch, Crew{item_bytes}, memory),
                                     min(item, batch.count - 1));
}

// Queues a kernel whose first argument is `batch`, with that many bytes of dynamic shared memory.
template <class... Others>
cudaError_t launch_crews(void (*kernel)(bsv_crew_batch, Others...), const bsv_crew_batch &batch,
                         int64_t blocks, int threads, int64_t shared_bytes, cudaStream_t stream,
                         Others... others) {
    constexpr int SHARED_WITHOUT_ASKING = 48 * 1024 - BSV_STATIC_SHARED_BYTES;
    if (shared_bytes <= SHARED_WITHOUT_ASKING)
        return launch_sharing(kernel, blocks, threads, shared_bytes, stream, batch, others...);
    SharedMemory shared;
    shared.take_bytes(shared_bytes);
    return shared.launch(kernel, blocks, threads, stream, batch, others...);
}

// Does what a bsv_crew_launcher does, with the first of the GroupCrews that can hold an item. If
// none can, each item gets a thread block of that many `threads`.
template <template <class, class> class Solver, class T>
cudaError_t launch_first_try(const bsv_crew_batch &batch, bsv_crew_needs *needs, int threads,
                             cudaStream_t stream) {
    Scratch scratch = {nullptr, nullptr, batch.shared_room};
    [[maybe_unused]] const Solver<T, BlockCrew> measured(batch, BlockCrew(), scratch);
    if (needs) {
        *needs = {threads, int(scratch.shared_used), scratch.slot_used};
        return cudaSuccess;
    }
    if (scratch.slot_used == 0) // a SharedScratch has less padding, so it needs no more
        return launch_crews(solve_by_shared_blocks<Solver<T, SharedBlockCrew>>, batch, batch.count,
                            threads, scratch.shared_used, stream);
    return launch_crews(solve_by_blocks<Solver<T, BlockCrew>>, batch,
                        std::min<int64_t>(batch.count, batch.blocks), threads, scratch.shared_used,
                        stream);
}

template <template <class, class> class Solver, class T, class Crew, class... Larger>
cudaError_t launch_first_try(const bsv_crew_batch &batch, bsv_crew_needs *needs, int threads,
                             cudaStream_t stream) {
    typename Crew::Memory memory = {{nullptr}};
    [[maybe_unused]] const Solver<T, Crew> measured(batch, Crew{}, memory);
    // An odd number of these units keeps the crews of a warp in different banks.
    const int unit = std::min(Crew::LANES * memory.alignment, 128);
    const int item_bytes = ((memory.used + unit - 1) / unit | (Crew::CREWS > 1)) * unit;
    const int warp_bytes = item_bytes * Crew::CREWS;
    if (std::max(batch.a.matrices.rows, batch.a.matrices.columns) > Crew::SIZE ||
        warp_bytes > batch.shared_room)
        return launch_first_try<Solver, T, Larger...>(batch, needs, threads, stream);
    const int warps = std::clamp(24 * 1024 / warp_bytes, 1, MOST_GROUP_THREADS / WARP);
    const int crews = warps * Crew::CREWS;
    if (needs) {
        *needs = {warps * WARP, warps * warp_bytes, 0};
        return cudaSuccess;
    }
    return launch_crews(solve_by_groups<Solver<T, Crew>, Crew>, batch,
                        (batch.count + crews - 1) / crews, warps * WARP,
                        int64_t(warps) * warp_bytes, stream, item_bytes);
}

// The same, with the crews that suit most algorithms.
template <template <class, class> class Solver, class T>
cudaError_t launch_in_usual_crews(const bsv_crew_batch &batch, bsv_crew_needs *needs, int threads,
                                  cudaStream_t stream) {
    return launch_first_try<Solver, T, GroupCrew<4, 1>, GroupCrew<8, 4>, GroupCrew<16, 16>,
                            GroupCrew<32, 32>>(batch, needs, threads, stream);
}

} // namespace bsv
