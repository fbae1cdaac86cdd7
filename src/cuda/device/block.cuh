// Helpers for kernels that give each matrix a thread block. A line is a row or a column. Eight
// neighbouring lanes of a warp share a line, so that the warp's accesses to memory are reasonably
// efficient in either storage order.
//
// Unless a comment says otherwise, every thread of the thread block must call a device function
// that loops over lines, indices or entries.
#pragma once

#include <algorithm>

#include "cuda/device/stored.cuh"

namespace bsv {

constexpr int LINE_LANES = 8, MOST_BLOCK_THREADS = 512;

// One line, as each of the LINE_LANES lanes that share it sees it.
struct Line {
    int index;
    bool live; // false for a warp's spare lanes, which must still join its reductions

    // This thread's position among the lanes of its line.
    static BSV_INLINE int lane() { return int(threadIdx.x % LINE_LANES); }

    // Whether this is the one lane that should write the line's result.
    BSV_INLINE bool leads() const { return live && lane() == 0; }

    // Calls visit(i) for this lane's share of the indices in [first, last).
    template <class Visit>
    BSV_INLINE void share(int first, int last, Visit visit) const {
#pragma unroll 4
        for (int i = live ? first + lane() : last; i < last; i += LINE_LANES)
            visit(i);
    }

    // Combines entry(i) over [first, last), starting from zero, and returns the result to every
    // lane of the line.
    template <class Combine, class Entry>
    BSV_INLINE auto reduce(int first, int last, Combine combine, Entry entry) const {
        decltype(entry(0)) value = {};
        share(first, last, [&](int i) { value = combine(value, entry(i)); });
        return group_reduce<LINE_LANES>(value, combine);
    }
};

// Calls visit(Line) for each line in [first, last). A warp's spare lanes get the last line, with
// `live` false.
template <class Visit>
BSV_INLINE void for_each_line(int first, int last, Visit visit) {
    const int within = int(threadIdx.x % WARP) / LINE_LANES;
    for (int base = first + int(threadIdx.x / WARP) * (WARP / LINE_LANES); base < last;
         base += int(blockDim.x / LINE_LANES))
        visit(Line{min(base + within, last - 1), base + within < last});
}

// Calls visit(i) for this thread's share of [0, count).
template <class Visit>
BSV_INLINE void for_each_index(int count, Visit visit) {
    for (int i = int(threadIdx.x); i < count; i += int(blockDim.x))
        visit(i);
}

// The entries (i, j) of a matrix that one thread visits. The walk has ended once i is beyond the
// last row. `down` and `across` are its steps in i and j, which spare `advance` a division.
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

// Calls visit(i, j) for this thread's share of the entries of a matrix.
template <class Visit>
BSV_INLINE void for_each_entry(int rows, int columns, Visit visit) {
    for (Walk at(columns); at.i < rows; at.advance())
        visit(at.i, at.j);
}

// Calls visit(i, j) for this thread's share of the entries with i ≥ j.
template <class Visit>
BSV_INLINE void for_each_pair(int n, Visit visit) {
    for_each_entry(n, n, [&](int i, int j) {
        if (i >= j)
            visit(i, j);
    });
}

// Calls use(i, j, load(i, j)) for this thread's share of the entries, with several loads under way
// at once. `load` may be called more than once for an entry of the last row.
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

// Two values, for a `load` of for_each_loaded that reads from two arrays.
template <class First, class Second>
struct Pair {
    First first;
    Second second;
};

// Makes a Pair, and deduces its types.
template <class First, class Second>
BSV_INLINE Pair<First, Second> pair_of(First first, Second second) {
    return {first, second};
}

// Combines entry(i) over [0, count), starting from zero, and returns the result to every thread. It
// is a barrier.
template <class Combine, class Entry>
BSV_INLINE auto reduce_indices(int count, Combine combine, Entry entry) {
    decltype(entry(0)) value = {};
    for_each_index(count, [&](int i) { value = combine(value, entry(i)); });
    return block_reduce(value, combine);
}

// Combines entry(i, j) over a matrix, starting from zero, and returns the result to every thread.
// It is a barrier. It may evaluate an entry more than once, but counts it once.
template <class Combine, class Entry>
BSV_INLINE auto reduce_entries(int rows, int columns, Combine combine, Entry entry) {
    decltype(entry(0, 0)) value = {};
    for_each_loaded(rows, columns, entry, [&](int, int, auto own) { value = combine(value, own); });
    return block_reduce(value, combine);
}

// Returns the Frobenius norm. The entries must be scaled so that their squares neither overflow nor
// underflow.
template <class Entry>
BSV_INLINE double block_norm(int rows, int columns, Entry entry) {
    return sqrt(reduce_entries(rows, columns, Sum(),
                               [&](int i, int j) { return double(abs2(entry(i, j))); }));
}

// Returns ‖gram − I‖ in the Frobenius norm, for a k × k matrix.
template <class T>
BSV_INLINE double distance_from_identity(int k, Stored<T> gram) {
    return block_norm(k, k, [&](int i, int j) { return gram(i, j) - make<T>(i == j ? 1 : 0); });
}

// Returns the index of the matrix that serves `item`, which is 0 if all items share one.
BSV_INLINE int64_t owner_of(const bsv_matrices &matrices, int64_t item) {
    return matrices.count == 1 ? 0 : item;
}

// Returns the matrix of `item` in `data`, which is any array that is shaped like `matrices`.
template <class T>
BSV_INLINE Stored<T> matrix_of(const bsv_matrices &matrices, int64_t item, void *data) {
    return item_of<T>(data, owner_of(matrices, item), matrices.rows, matrices.columns,
                      !matrices.row_major);
}

// Returns the matrix of `item` in `matrices`.
template <class T>
BSV_INLINE Stored<T> matrix_of(const bsv_matrices &matrices, int64_t item) {
    return matrix_of<T>(matrices, item, matrices.data);
}

// Fills the matrix of `item` with NaN, which is the result of a failed item.
template <class T>
BSV_INLINE void fill_with_nan(const bsv_matrices &matrices, int64_t item) {
    const Stored<T> matrix = matrix_of<T>(matrices, item);
    for_each_entry(matrices.rows, matrices.columns,
                   [&](int i, int j) { matrix(i, j) = not_a_number<T>(); });
}

// Returns the address `offset` bytes into the thread block's dynamic shared memory.
template <class V>
BSV_INLINE V *shared_at(int offset) {
    extern __shared__ __align__(16) char dynamic[];
    return reinterpret_cast<V *>(dynamic + offset);
}

// Where a matrix lies while a thread block works on it. The first `spilled` columns stay in global
// memory. The others, as many as fit, are `pitch` elements apart in shared memory, from byte
// `offset` on.
struct Room {
    int offset, pitch, spilled;
};

// A column-major matrix that is divided between global memory (`home`) and shared memory (`cache`)
// as a Room says. Indexing it with j gives column j. The kernel must copy the columns in and out
// itself.
template <class T>
struct Working {
    T *home, *cache;
    int rows, pitch, spilled;

    BSV_INLINE Working(T *home, int rows, Room room)
        : home(home), cache(shared_at<T>(room.offset)), rows(rows), pitch(room.pitch),
          spilled(room.spilled) {}
    // A matrix that lies in one place, of either kind.
    BSV_INLINE Working(T *columns, int rows, int pitch)
        : home(nullptr), cache(columns), rows(rows), pitch(pitch), spilled(0) {}
    BSV_INLINE T *operator[](int j) const {
        return j < spilled ? home + int64_t(j) * rows : cache + (j - spilled) * pitch;
    }
};

// On the host: divides up a thread block's dynamic shared memory, and launches a kernel with it.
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

    // Returns the bytes that are still free.
    int room() const { return limit - used; }

    // Reserves `bytes`, and returns their offset for shared_at.
    int take_bytes(size_t bytes) {
        const int offset = used;
        used += int((bytes + 15) / 16 * 16);
        return offset;
    }

    // Reserves as many of a matrix's `columns` as still fit, each of `pitch` elements.
    template <class T>
    Room take(int pitch, int columns) {
        const int held = std::min(columns, (limit - used) / int(sizeof(T)) / pitch);
        return {take_bytes(sizeof(T) * held * pitch), pitch, columns - held};
    }

    // Launches `kernel` with the reserved memory. Returns cudaErrorLaunchOutOfResources if the GPU
    // has too little.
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

// Rounds `rows` up to an odd multiple of LINE_LANES, so that the lines of a warp use different
// banks of shared memory.
__host__ __device__ inline int pitch_for_lines(int rows) {
    return (((rows - 1) / LINE_LANES + 1) | 1) * LINE_LANES;
}

// Rounds `threads` up to a multiple of the warp's size.
inline int whole_warps(int threads) {
    return (threads + WARP - 1) / WARP * WARP;
}

// Returns the size of a thread block that works on `lines` lines at once, or on as many as it can.
inline int threads_for_lines(int64_t lines) {
    return whole_warps(int(std::clamp<int64_t>(lines * LINE_LANES, 1, MOST_BLOCK_THREADS)));
}

// Returns a size of thread block that gives each thread about two entries of a vector.
inline int threads_for_vector(int length) {
    return threads_for_lines(length / (2 * LINE_LANES));
}

// Returns a size of thread block that gives each thread about sixteen entries of a matrix.
inline int threads_for(const bsv_matrices &matrices) {
    return threads_for_lines(int64_t(matrices.rows) * matrices.columns / 128);
}

// Launches a thread block for each of `matrices`. pick(T{}) must return the kernel for elements of
// type T.
template <class Pick, class... Arguments>
cudaError_t launch_blocks(const bsv_matrices &matrices, cudaStream_t stream, Pick pick,
                          Arguments... arguments) {
    return with_type(matrices.type, [&](auto zero) {
        return launch(pick(zero), matrices.count, threads_for(matrices), stream, arguments...);
    });
}

// The `pick` of launch_blocks for a kernel whose only template parameter is the element type.
#define BSV_BY_TYPE(kernel) [](auto zero) { return bsv::kernel<decltype(zero)>; }

} // namespace bsv
