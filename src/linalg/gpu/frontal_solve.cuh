// Solves with the factors of frontal.h. A x = y takes a pass up the tree and one down:
//
//     zₖ = (yₖ − Σⱼ cₖⱼ zⱼ) / dₖ,    and then    xₖ = zₖ − (Σᵢ rᵢₖ xᵢ) / dₖ.
//
// For Aᵀ the halves C and R change places. On the way up, a front passes to its parent what it has
// taken from the rows below its pivots, so no two fronts write to one number.
//
// A thread block serves one vector. It takes the wide fronts of a level together, and gives each of
// the others to a warp. The arithmetic does not depend on that, nor on the number of threads.
#pragma once

#include "linalg/gpu/front.cuh"

namespace bsv {

// The two passes over one front.
template <class T>
struct FrontSolver : bsv_front {
    static constexpr int AHEAD = sizeof(T) == 16 ? 4 : 8; // loads that are under way at once
    const bsv_front_tree &tree;
    const T *half;
    T *y, *passed; // the vector, and a number for each row below the pivots of any front
    bool is_wide;

    BSV_INLINE int worker() const { return int(is_wide ? threadIdx.x : threadIdx.x % WARP); }
    BSV_INLINE int workers() const { return is_wide ? int(blockDim.x) : WARP; }
    BSV_INLINE void sync() const {
        if (is_wide)
            __syncthreads();
        else
            __syncwarp();
    }
    BSV_INLINE const T *column(int j) const { return half + offset + packed_column(size, j); }
    BSV_INLINE T &row(int i) const {
        return i < pivots ? y[first + i] : passed[below + i - pivots];
    }

    // Starts to bring the factors into the cache, unless they are many.
    BSV_INLINE void prefetch() const {
#ifdef __CUDA_ARCH__
        constexpr int PER_LINE = 128 / sizeof(T), MOST_PER_WORKER = 8;
        const int count = min(packed_column(size, pivots) + pivots,
                              unsigned(MOST_PER_WORKER * PER_LINE * workers()));
        for (int at = worker() * PER_LINE; at < count; at += workers() * PER_LINE)
            asm volatile("prefetch.L1 [%0];" ::"l"(half + offset + at));
#endif
    }

    // Calls use(k, entry (i, k)) for the k in [start, end), with 0 for an entry beyond the
    // triangle.
    template <class Use>
    BSV_INLINE void along_row(int i, int start, int end, Use use) const {
        const T *entry = column(start) + i;
        const int own_end = i < size ? min(end, i + 1) : 0;
        for (int k = start; k < end; k += AHEAD) {
            T entries[AHEAD];
#pragma unroll
            for (int a = 0; a < AHEAD; a++) {
                entries[a] = k + a < own_end ? *entry : make<T>(0);
                entry += size - k - a - 1;
            }
#pragma unroll
            for (int a = 0; a < AHEAD; a++)
                use(k + a, entries[a]);
        }
    }

    // A warp applies the pivots in [start, end) to as many rows from `start` on as it has lanes.
    BSV_INLINE void substitute_down(int start, int end) const {
        const int i = start + worker();
        T own = i < size ? row(i) : make<T>(0);
        along_row(i, start, end, [&](int k, T entry) {
            const T known = group_broadcast<WARP>(own * entry, k - start);
            own = i == k && k < end ? known : mul_add(-entry, known, own);
        });
        if (i < size)
            row(i) = own;
    }

    BSV_INLINE void forward() const {
        const int32_t *lists = tree.source_start + first + below;
        for (int i = worker(); i < size; i += workers()) {
            T sum = i < pivots ? row(i) : make<T>(0);
            for (int at = lists[i], end = lists[i + 1]; at < end; at++)
                sum = sum + passed[tree.sources[at]];
            row(i) = sum;
        }
        for (int start = 0; start < pivots; start += WARP) {
            const int end = min(start + WARP, pivots);
            sync();
            if (worker() < WARP)
                substitute_down(start, end);
            sync();
            const T *known = y + first;
            for (int i = start + WARP + worker(); i < size; i += workers()) {
                T sum = row(i);
                along_row(i, start, end, [&](int k, T entry) {
                    sum = mul_add(-entry, k < end ? known[k] : make<T>(0), sum);
                });
                row(i) = sum;
            }
        }
    }

    // Takes the known rows from `end` on out of the unknowns in [start, end), with LANES on each.
    template <int LANES>
    BSV_INLINE void subtract_known(int start, int end, bool conjugates) const {
        const int lane = worker() % LANES, within = worker() % WARP / LANES;
        for (int base = start + worker() / LANES - within; base < end; base += workers() / LANES) {
            const int k = min(base + within, end - 1);
            const T *own = column(k);
            const T inverse = own[k];
            T sum = make<T>(0);
            const auto add = [&](const T *known, int from, int to) {
#pragma unroll AHEAD
                for (int i = from + lane; i < to; i += LANES)
                    sum = mul_add(conjugates ? conj(own[i]) : own[i], known[i], sum);
            };
            add(y + first, end, pivots);
            add(passed + below - pivots, pivots, size);
            sum = group_reduce<LANES>(sum, Sum());
            if (lane == 0 && base + within < end)
                y[first + k] = mul_add(-inverse, sum, y[first + k]);
        }
    }

    // A warp finishes the unknowns in [start, end), with one in each lane.
    BSV_INLINE void substitute_up(int start, int end, bool conjugates) const {
        const int k = start + worker();
        const T *own_column = column(min(k, end - 1));
        const T inverse = own_column[min(k, end - 1)];
        T own = k < end ? y[first + k] : make<T>(0);
        for (int i = end - 1; i > start; i -= AHEAD) {
            T entries[AHEAD];
#pragma unroll
            for (int a = 0; a < AHEAD; a++)
                entries[a] = i - a > k ? own_column[i - a] : make<T>(0);
#pragma unroll
            for (int a = 0; a < AHEAD; a++) {
                own = mul_add(-((conjugates ? conj(entries[a]) : entries[a]) * inverse),
                              group_broadcast<WARP>(own, i - a - start), own);
            }
        }
        if (k < end)
            y[first + k] = own;
    }

    BSV_INLINE void backward(bool conjugates) const {
        constexpr int LEAST_LONG_SIZE = 160;
        for (int at = below + worker(); at < below + size - pivots; at += workers())
            passed[at] = y[tree.places[at]];
        for (int start = (pivots - 1) / WARP * WARP; start >= 0; start -= WARP) {
            const int end = min(start + WARP, pivots);
            sync();
            if (size >= LEAST_LONG_SIZE)
                subtract_known<WARP>(start, end, conjugates);
            else
                subtract_known<4>(start, end, conjugates);
            sync();
            if (worker() < WARP)
                substitute_up(start, end, conjugates);
        }
    }
};

// Replaces y by A⁻¹ y or A⁻ᵀ y, in the order of elimination. The n numbers of y are followed by
// tree.below_count of scratch. It begins and ends with a barrier.
template <class T>
__device__ __noinline__ void solve_by_fronts(const bsv_frontal_batch &batch, int64_t matrix, int n,
                                             bool is_transposed, T *y) {
    const bsv_front_tree &tree = batch.tree;
    const T *factors =
        static_cast<const T *>(batch.factors) + matrix * batch.halves * tree.half_factors;
    const int warps = int(blockDim.x / WARP);
    __syncthreads();
    for (int turn = 0; turn < 2 * tree.level_count; turn++) {
        const bool is_up = turn < tree.level_count;
        const bsv_level level = tree.levels[is_up ? turn : 2 * tree.level_count - 1 - turn];
        const T *half =
            factors + (is_up == is_transposed && batch.halves == 2 ? tree.half_factors : 0);
        for (int at = 0; at < level.count; at += at < level.wide ? 1 : warps) {
            const bool is_wide = at < level.wide;
            const int own = at + (is_wide ? 0 : int(threadIdx.x / WARP));
            if (own >= level.count)
                break;
            const FrontSolver<T> front = {
                tree.fronts[level.first + own], tree, half, y, y + n, is_wide};
            front.prefetch();
            if (is_up)
                front.forward();
            else
                front.backward(batch.halves == 1);
        }
        __syncthreads();
    }
}

} // namespace bsv
