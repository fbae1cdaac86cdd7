// Kernels that give a block to each matrix. Eight neighbouring lanes share a row or column, so that
// a warp's accesses are reasonable in either storage order.
#pragma once

#include <algorithm>

#include "cuda/device/stored.cuh"

namespace bsv {

constexpr int LINE_LANES = 8, MOST_BLOCK_THREADS = 512;

struct Line {
    int index;
    bool live; // false for a warp's spare lanes, which must still join its reductions

    static BSV_INLINE int lane() { return int(threadIdx.x % LINE_LANES); }
    BSV_INLINE bool leads() const { return live && lane() == 0; }

    template <class Visit>
    BSV_INLINE void share(int first, int last, Visit visit) const {
#pragma unroll 4
        for (int i = live ? first + lane() : last; i < last; i += LINE_LANES)
            visit(i);
    }

    template <class Combine, class Entry>
    BSV_INLINE auto reduce(int first, int last, Combine combine, Entry entry) const {
        decltype(entry(0)) value = {};
        share(first, last, [&](int i) { value = combine(value, entry(i)); });
        return group_reduce<LINE_LANES>(value, combine);
    }
};

template <class Visit>
BSV_INLINE void for_each_line(int first, int last, Visit visit) {
    const int within = int(threadIdx.x % WARP) / LINE_LANES;
    for (int base = first + int(threadIdx.x / WARP) * (WARP / LINE_LANES); base < last;
         base += int(blockDim.x / LINE_LANES))
        visit(Line{min(base + within, last - 1), base + within < last});
}

template <class Visit>
BSV_INLINE void for_each_index(int count, Visit visit) {
    for (int i = int(threadIdx.x); i < count; i += int(blockDim.x))
        visit(i);
}

// A thread's way through the entries of a matrix.
struct Walk {
    int i, j, columns, down, across;

    BSV_INLINE explicit Walk(int columns) : columns(columns) {
        const int line = int(threadIdx.x / LINE_LANES), lines = int(blockDim.x / LINE_LANES);
        // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): no launch has a matrix without columns
        i = line / columns * LINE_LANES + Line::lane();
        j = line % columns;
        down = lines / columns * LINE_LANES;
        across = lines % columns;
    }
    BSV_INLINE void advance() {
        j += across;
        i += j < columns ? down : down + LINE_LANES;
        j -= j < columns ? 0 : columns;
    }
};

template <class Visit>
BSV_INLINE void for_each_entry(int rows, int columns, Visit visit) {
    for (Walk at(columns); at.i < rows; at.advance())
        visit(at.i, at.j);
}

// visit(i, j) for i ≥ j.
template <class Visit>
BSV_INLINE void for_each_pair(int n, Visit visit) {
    for_each_entry(n, n, [&](int i, int j) {
        if (i >= j)
            visit(i, j);
    });
}

// use(i, j, load(i, j)), with several loads under way at once.
template <class Load, class Use>
BSV_INLINE void for_each_loaded(int rows, int columns, Load load, Use use) {
    constexpr int AHEAD = 4;
    for (Walk at(columns); at.i < rows;) {
        int i[AHEAD], j[AHEAD];
        decltype(load(0, 0)) loaded[AHEAD];
#pragma unroll
        for (int k = 0; k < AHEAD; k++, at.advance()) {
            i[k] = at.i;
            j[k] = at.j;
            loaded[k] = load(min(at.i, rows - 1), at.j);
        }
#pragma unroll
        for (int k = 0; k < AHEAD; k++)
            if (i[k] < rows)
                use(i[k], j[k], loaded[k]);
    }
}

template <class First, class Second>
struct Pair {
    First first;
    Second second;
};
template <class First, class Second>
BSV_INLINE Pair<First, Second> pair_of(First first, Second second) {
    return {first, second};
}

// Both are barriers. The second may ask for an entry twice.
template <class Combine, class Entry>
BSV_INLINE auto reduce_indices(int count, Combine combine, Entry entry) {
    decltype(entry(0)) value = {};
    for_each_index(count, [&](int i) { value = combine(value, entry(i)); });
    return block_reduce(value, combine);
}
template <class Combine, class Entry>
BSV_INLINE auto reduce_entries(int rows, int columns, Combine combine, Entry entry) {
    decltype(entry(0, 0)) value = {};
    for_each_loaded(rows, columns, entry, [&](int, int, auto own) { value = combine(value, own); });
    return block_reduce(value, combine);
}

// Frobenius's. The entries must be scaled so that their squares are safe.
template <class Entry>
BSV_INLINE double block_norm(int rows, int columns, Entry entry) {
    return sqrt(reduce_entries(rows, columns, Sum(),
                               [&](int i, int j) { return double(abs2(entry(i, j))); }));
}

// ‖gram − I‖
template <class T>
BSV_INLINE double distance_from_identity(int k, Stored<T> gram) {
    return block_norm(k, k, [&](int i, int j) { return gram(i, j) - make<T>(i == j ? 1 : 0); });
}

BSV_INLINE int64_t owner_of(const bsv_matrices &matrices, int64_t item) {
    return matrices.count == 1 ? 0 : item;
}

// `data` is any array shaped like `matrices`.
template <class T>
BSV_INLINE Stored<T> matrix_of(const bsv_matrices &matrices, int64_t item, void *data) {
    return item_of<T>(data, owner_of(matrices, item), matrices.rows, matrices.columns,
                      !matrices.row_major);
}
template <class T>
BSV_INLINE Stored<T> matrix_of(const bsv_matrices &matrices, int64_t item) {
    return matrix_of<T>(matrices, item, matrices.data);
}

template <class T>
BSV_INLINE void fill_with_nan(const bsv_matrices &matrices, int64_t item) {
    const Stored<T> matrix = matrix_of<T>(matrices, item);
    for_each_entry(matrices.rows, matrices.columns,
                   [&](int i, int j) { matrix(i, j) = not_a_number<T>(); });
}

template <class V>
BSV_INLINE V *shared_at(int offset) {
    extern __shared__ __align__(16) char dynamic[];
    return reinterpret_cast<V *>(dynamic + offset);
}

// Where a matrix lies while a block works on it: its last columns, as many as fit, in shared
// memory, and any others at home in global memory.
struct Room {
    int offset, pitch, spilled;
};

template <class T>
struct Working {
    T *home, *cache;
    int rows, pitch, spilled;

    BSV_INLINE Working(T *home, int rows, Room room)
        : home(home), cache(shared_at<T>(room.offset)), rows(rows), pitch(room.pitch),
          spilled(room.spilled) {}
    BSV_INLINE T *operator[](int j) const {
        return j < spilled ? home + int64_t(j) * rows : cache + (j - spilled) * pitch;
    }
};

// Divides a block's shared memory, and launches with it.
class SharedMemory {
    int limit = 0, used = 0;
    cudaError_t status;

  public:
    SharedMemory() {
        int gpu = 0;
        status = cudaGetDevice(&gpu);
        if (status == cudaSuccess)
            status = cudaDeviceGetAttribute(&limit, cudaDevAttrMaxSharedMemoryPerBlockOptin, gpu);
        limit = std::max(limit - BSV_STATIC_SHARED_BYTES, 0);
    }

    // Returns its offset.
    int take_bytes(size_t bytes) {
        const int offset = used;
        used += int((bytes + 15) / 16 * 16);
        return offset;
    }

    template <class T>
    Room take(int pitch, int columns) {
        const int held = std::min(columns, (limit - used) / int(sizeof(T)) / pitch);
        return {take_bytes(sizeof(T) * held * pitch), pitch, columns - held};
    }

    template <class... Parameters>
    cudaError_t launch(void (*kernel)(Parameters...), int64_t blocks, int threads,
                       cudaStream_t stream, typename Identity<Parameters>::type... arguments) {
        if (status == cudaSuccess && used > limit)
            return cudaErrorLaunchOutOfResources;
        if (status == cudaSuccess)
            status =
                cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, limit);
        return status != cudaSuccess
                   ? status
                   : launch_sharing(kernel, blocks, threads, used, stream, arguments...);
    }
};

// The lines of a warp then use different banks.
inline int pitch_for_lines(int rows) {
    return (((rows - 1) / LINE_LANES + 1) | 1) * LINE_LANES;
}

inline int whole_warps(int threads) {
    return (threads + WARP - 1) / WARP * WARP;
}

inline int threads_for_lines(int64_t lines) {
    return whole_warps(int(std::clamp<int64_t>(lines * LINE_LANES, 1, MOST_BLOCK_THREADS)));
}

inline int threads_for_vector(int length) {
    return threads_for_lines(length / (2 * LINE_LANES));
}

// About sixteen entries a thread.
inline int threads_for(const bsv_matrices &matrices) {
    return threads_for_lines(int64_t(matrices.rows) * matrices.columns / 128);
}

// A block for each of `matrices`. pick(T{}) names the kernel for their type.
template <class Pick, class... Arguments>
cudaError_t launch_blocks(const bsv_matrices &matrices, cudaStream_t stream, Pick pick,
                          Arguments... arguments) {
    return with_type(matrices.type, [&](auto zero) {
        return launch(pick(zero), matrices.count, threads_for(matrices), stream, arguments...);
    });
}
#define BSV_BY_TYPE(kernel) [](auto zero) { return bsv::kernel<decltype(zero)>; }

} // namespace bsv
