// Householder's reduction of a Hermitian matrix to a real tridiagonal one, from the last column to
// the first (Golub and Van Loan, Matrix Computations, 4th edition, 2013, section 8.3; LAPACK's
// ?hetd2 for the upper triangle). The reflection P = I − g v vᴴ clears a column, and changes the
// rows and columns before it:
//
//     A ← P A Pᴴ = A − w vᴴ − v wᴴ,    where w = ḡ A v − ½ |g|² (vᴴA v) v.
//
// That update is put off until the next step, so that one pass over the triangle applies it and
// forms the next A v. A thread block serves one item. Between the passes, thread i has row i.
#include "cuda/device/block.cuh"
#include "linalg/gpu/eigensolver.h"
#include "linalg/gpu/householder.cuh"

// Offsets within one matrix are 32-bit, which saves registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace bsv {

constexpr int MOST_WARPS = MOST_BLOCK_THREADS / WARP;

// The upper triangle is held in *panels* of WIDTH columns, each of which reaches down to the end of
// its diagonal block. The first panels stay in use longest, so as many of them as fit lie in shared
// memory. A panel is stored as *slices* of as many columns as one load takes.
template <class T>
struct Panels {
    static constexpr int WIDTH = sizeof(T) == 16 ? 4 : 8;
    static constexpr int SLICE_WIDTH = 16 / sizeof(T), SLICES = WIDTH / SLICE_WIDTH;
    struct alignas(16) SliceRow {
        T entries[SLICE_WIDTH];
    };

    SliceRow *near, *far; // in shared memory and in global memory
    int near_count;

    static __host__ __device__ int count_for(int columns) { return (columns + WIDTH - 1) / WIDTH; }
    static __host__ __device__ int height(int panel) { return (panel + 1) * WIDTH; }
    static __host__ __device__ int start(int panel) { return panel * height(panel) / 2 * SLICES; }
    static __host__ __device__ int bytes(int count) { return start(count) * int(sizeof(SliceRow)); }

    // Returns row i of the slice that has the column j.
    BSV_INLINE SliceRow &slice_row(int i, int j) const {
        const int panel = j / WIDTH;
        return (panel < near_count
                    ? near
                    : far)[start(panel) + j % WIDTH / SLICE_WIDTH * height(panel) + i];
    }
};

// The vectors of a pass, in shared memory. They are zero beyond the rows that it changes.
template <class T>
struct PassVectors {
    T *last_v, *w;  // of the update that was put off
    T *v;           // of this step
    T *column_sums; // the part of A v that comes from the columns of the triangle
    T *row_sums;    // the part that comes from its rows, for each warp
    int length;     // of each

    static constexpr int COUNT = 4; // beside `row_sums`
    BSV_INLINE PassVectors(T *first, int length)
        : last_v(first), w(first + length), v(first + 2 * length), column_sums(first + 3 * length),
          row_sums(first + COUNT * length), length(length) {}
};

// Adds up each of `values` over the warp. Lane l gets the total of the value l / (WARP / COUNT).
template <int COUNT, int DISTANCE = WARP / 2, class T>
BSV_INLINE T sum_each(const T (&values)[COUNT]) {
    if constexpr (COUNT == 1) {
        return group_reduce<2 * DISTANCE>(values[0], Sum());
    } else {
        const bool takes_upper = threadIdx.x & DISTANCE;
        T halves[COUNT / 2];
#pragma unroll
        for (int k = 0; k < COUNT / 2; k++) {
            const T lower = values[k], upper = values[k + COUNT / 2];
            halves[k] =
                T(takes_upper ? upper : lower) + exchange(takes_upper ? lower : upper, DISTANCE);
        }
        return sum_each<COUNT / 2, DISTANCE / 2>(halves);
    }
}

// One warp updates a panel, and adds its share of A v. The diagonal block is held whole, so it
// counts only in the sums of the columns.
template <class T>
BSV_INLINE void pass_over_panel(typename Panels<T>::SliceRow *slices, int panel,
                                const PassVectors<T> &vectors) {
    using P = Panels<T>;
    using SliceRow = typename P::SliceRow;
    const int first = panel * P::WIDTH, height = P::height(panel), lane = int(threadIdx.x % WARP);
    SliceRow last_v[P::SLICES], w[P::SLICES], v[P::SLICES];
#pragma unroll
    for (int s = 0; s < P::SLICES; s++) {
        last_v[s] = reinterpret_cast<const SliceRow *>(vectors.last_v + first)[s];
        w[s] = reinterpret_cast<const SliceRow *>(vectors.w + first)[s];
        v[s] = reinterpret_cast<const SliceRow *>(vectors.v + first)[s];
    }
    T *row_sums = vectors.row_sums + threadIdx.x / WARP * vectors.length;
    T column_sums[P::WIDTH] = {};
#pragma unroll 1
    for (int i = lane; i < height; i += WARP) {
        SliceRow row[P::SLICES];
#pragma unroll
        for (int s = 0; s < P::SLICES; s++)
            row[s] = slices[s * height + i];
        const T own_last_v = vectors.last_v[i], own_w = vectors.w[i], own_v = vectors.v[i];
        T row_sum = row_sums[i];
#pragma unroll
        for (int s = 0; s < P::SLICES; s++) {
#pragma unroll
            for (int k = 0; k < P::SLICE_WIDTH; k++) {
                T &entry = row[s].entries[k], &column_sum = column_sums[s * P::SLICE_WIDTH + k];
                entry = mul_add(-own_last_v, conj(w[s].entries[k]),
                                mul_add(-own_w, conj(last_v[s].entries[k]), entry));
                row_sum = mul_add(entry, v[s].entries[k], row_sum);
                column_sum = mul_add(conj(entry), own_v, column_sum);
            }
            slices[s * height + i] = row[s];
        }
        if (i < first)
            row_sums[i] = row_sum;
    }
    const T total = sum_each(column_sums);
    if (lane % (WARP / P::WIDTH) == 0)
        vectors.column_sums[first + lane / (WARP / P::WIDTH)] = total;
}

// The warps take the panels from the tallest on, in alternating order, which evens out their work.
template <class T>
BSV_INLINE void pass_over_triangle(const Panels<T> &panels, int size,
                                   const PassVectors<T> &vectors) {
    const int warps = int(blockDim.x / WARP);
    int turn = int(threadIdx.x / WARP);
    for (int top = Panels<T>::count_for(size) - 1; top >= turn;
         top -= warps, turn = warps - 1 - turn) {
        const int panel = top - turn;
        if (panel < panels.near_count)
            pass_over_panel(panels.near + Panels<T>::start(panel), panel, vectors);
        else
            pass_over_panel(panels.far + Panels<T>::start(panel), panel, vectors);
    }
}

template <class T>
BSV_INLINE void load_panels(const T *matrix, int n, const Panels<T> &panels) {
    using P = Panels<T>;
    for (int panel = int(threadIdx.x / WARP); panel < P::count_for(n);
         panel += int(blockDim.x / WARP))
        for (int i = int(threadIdx.x % WARP); i < P::height(panel); i += WARP) {
            typename P::SliceRow row[P::SLICES];
#pragma unroll
            for (int k = 0; k < P::WIDTH; k++) {
                const int j = panel * P::WIDTH + k;
                row[k / P::SLICE_WIDTH].entries[k % P::SLICE_WIDTH] =
                    i < n && j < n ? matrix[j * n + i] : T{};
            }
#pragma unroll
            for (int s = 0; s < P::SLICES; s++)
                panels.slice_row(i, panel * P::WIDTH + s * P::SLICE_WIDTH) = row[s];
        }
}

// A sum over the first `rows` threads, together with a value from the last of them.
template <class T>
struct SumAndLast {
    RealOf<T> sums[MOST_WARPS];
    T last;

    // It is a barrier, after which `last` may be read. Threads from `rows` on must give a share of
    // 0.
    BSV_INLINE RealOf<T> add_up(int rows, RealOf<T> share, T own) {
        const int thread = int(threadIdx.x);
        const bool has_rows = thread / WARP * WARP < rows;
        if (has_rows)
            share = group_reduce<WARP>(share, Sum());
        if (thread % WARP == 0)
            sums[thread / WARP] = share;
        if (thread == rows - 1)
            last = own;
        __syncthreads();
        RealOf<T> total = sums[0];
#pragma unroll 1
        for (int warp = 1; warp * WARP < rows; warp++)
            total += sums[warp];
        return total;
    }
};

template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    reduce_to_tridiagonal(const __grid_constant__ bsv_eigensolver solver, int64_t scratch_bytes,
                          int near_count) {
    using Real = RealOf<T>;
    using P = Panels<T>;
    __shared__ SumAndLast<T> of_column, of_product;
    const int n = solver.matrices.rows, i = int(threadIdx.x), warps = int(blockDim.x / WARP);
    const int64_t item = blockIdx.x;
    if (is_skipped(solver.gate, item))
        return;
    const P panels = {shared_at<typename P::SliceRow>(0),
                      reinterpret_cast<typename P::SliceRow *>(static_cast<char *>(solver.scratch) +
                                                               item * scratch_bytes),
                      near_count};
    const PassVectors<T> vectors(shared_at<T>(P::bytes(near_count)), P::count_for(n) * P::WIDTH);
    Real *d = static_cast<Real *>(solver.bands) + 2 * item * n, *e = d + n;
    T *reflectors = static_cast<T *>(solver.reflectors) + item * (n * (n + 1) / 2);
    load_panels(static_cast<const T *>(solver.matrices.data) + item * n * n, n, panels);
    for_each_index((vectors.COUNT + warps) * vectors.length,
                   [&](int at) { vectors.last_v[at] = T{}; });
    __syncthreads();

    T v = {}, w = {}, v_of_column = {}, w_of_column = {}; // the entries i and k of the update
    for (int k = n - 1;; k--) {
        T x = {};
        if (i <= k)
            x = mul_add(
                -v, conj(w_of_column),
                mul_add(-w, conj(v_of_column), panels.slice_row(i, k).entries[k % P::SLICE_WIDTH]));
        if (i == k) {
            d[k] = real(x);
            x = v = w = T{};
        }
        if (k == 0)
            return;
        const Real norm2 = of_column.add_up(k, abs2(x), x);
        Reflection<T> p = {};
        if (i <= k) {
            p = reflect(of_column.last, norm2);
            vectors.last_v[i] = v;
            vectors.w[i] = w;
            vectors.v[i] = v = i == k - 1 ? p.head : x * p.normalizer;
            if (solver.vectors.data)
                reflectors[k * (k + 1) / 2 + i] = i == k ? -conj(p.g) : v;
            if (i == k)
                e[k - 1] = p.beta;
        }
        __syncthreads();
        pass_over_triangle(panels, k, vectors);
        __syncthreads();
        T y = {};
        if (i < k) {
            y = vectors.column_sums[i];
            for (int warp = 0; warp < min(warps, P::count_for(k)); warp++) {
                T &row_sum = vectors.row_sums[warp * vectors.length + i];
                y = y + row_sum;
                row_sum = T{};
            }
        }
        const Real along_v =
            Real(-0.5) * abs2(p.g) * of_product.add_up(k, dot_add(v, y, Real(0)), y);
        w = mul_add(v, along_v, conj(p.g) * y);
        v_of_column = p.head;
        w_of_column = mul_add(p.head, along_v, conj(p.g) * of_product.last);
    }
}

// The kernel's registers allow a multiprocessor MOST_WARPS. Where few triangles fit its shared
// memory, each gets more warps than its rows need.
template <class T>
cudaError_t launch_reduction(const bsv_eigensolver &solver, cudaStream_t stream) {
    using P = Panels<T>;
    const int n = solver.matrices.rows, count = P::count_for(n);
    const auto vector_bytes = [&](int warps) {
        return (PassVectors<T>::COUNT + warps) * count * P::WIDTH * int(sizeof(T));
    };
    SharedMemory shared;
    int warps = whole_warps(n) / WARP;
    const auto resident = [&](int each) {
        return std::max(shared.room() / (P::bytes(count) + vector_bytes(each) + 1024), 1);
    };
    while (resident(warps + 1) * (warps + 1) <= MOST_WARPS && warps < count &&
           vector_bytes(warps + 1) <= shared.room())
        warps++;
    int near_count = count;
    while (near_count > 0 && P::bytes(near_count) + vector_bytes(warps) > shared.room())
        near_count--;
    shared.take_bytes(P::bytes(near_count) + vector_bytes(warps));
    return shared.launch(reduce_to_tridiagonal<T>, solver.matrices.count, warps * WARP, stream,
                         solver, bsv_eigensolver_scratch_bytes(solver.matrices.type, n),
                         near_count);
}

} // namespace bsv

int64_t bsv_eigensolver_scratch_bytes(bsv_type type, int n) {
    using namespace bsv;
    int bytes = 0;
    with_type(type, [&](auto zero) {
        using T = decltype(zero);
        const int of_z = (n * n * int(sizeof(RealOf<T>)) + 15) / 16 * 16;
        bytes = std::max(Panels<T>::bytes(Panels<T>::count_for(n)), of_z);
        return cudaSuccess;
    });
    return bytes;
}

cudaError_t bsv_launch_reduction(const bsv_eigensolver *solver, cudaStream_t stream) {
    return bsv::with_type(solver->matrices.type, [&](auto zero) {
        return bsv::launch_reduction<decltype(zero)>(*solver, stream);
    });
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
