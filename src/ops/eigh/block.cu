// The method `block` of eigh, for packed Hermitian matrices up to n = 64. A thread block serves one
// item, by the algorithm of the fused kernel:
//
//     T = Qᴴ A Q   (Householder reduction to a real tridiagonal matrix)
//     T = Z Λ Zᵀ   (QR iteration)
//     V = Q Z
//
// Source: Golub and Van Loan, Matrix Computations, 4th edition, 2013, section 8.3.
//
// Each step is a kernel of its own, as the steps need very different amounts of registers and
// shared memory.
#include "cuda/device/block.cuh"
#include "linalg/gpu/tridiagonal_qr.cuh"
#include "ops/eigh/kernels.h"

// Offsets within one small matrix are 32-bit, which saves registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace bsv {

// The layout for the QR iteration. Up to two warps serve an item. Each warp repeats the scalar
// recurrence, and each of its lanes holds one row of Z.
template <class R, int SIZE>
struct SlabLayout {
    using Real = R;
    static constexpr int size = SIZE, lanes = WARP, rows = 1, alignment = 16;
    static BSV_INLINE int lane() { return int(threadIdx.x % WARP); }
    static BSV_INLINE int row(int) { return int(threadIdx.x); }
};
constexpr int SLAB_WARPS = BSV_BLOCK_EIGH_MAX_SIZE / WARP;

// One entry of the vectors u and w of the update A ← A − w uᴴ − u wᴴ, aligned so that they load
// together.
template <class T>
struct alignas(2 * sizeof(T) < 16 ? 2 * sizeof(T) : 16) ReflectorEntry {
    T u, w;
};

// A thread owns one row. Rows are counted from the last, so that a whole warp runs out of work
// early. Column k of the matrix is left holding gₖ on the diagonal and uₖ below it, as in
// linalg/gpu/householder.cuh. `bands` gets the diagonal d of T, and then its off-diagonal e.
template <class T>
__global__ void __launch_bounds__(BSV_BLOCK_EIGH_MAX_SIZE)
    reduce_to_tridiagonal(bsv_matrices matrices, RealOf<T> *bands) {
    using Real = RealOf<T>;
    __shared__ ReflectorEntry<T> shared[BSV_BLOCK_EIGH_MAX_SIZE];
    __shared__ T corner;
    const int n = matrices.rows, row = n - 1 - int(threadIdx.x);
    const Stored<T> home = matrix_of<T>(matrices, blockIdx.x);
    T *__restrict__ a = shared_at<T>(0) + max(row, 0);
    Real *d = bands + 2 * int64_t(blockIdx.x) * n, *e = d + n;
#pragma unroll 16
    for (int j = 0; j < (row >= 0 ? n : 0); j++)
        a[j * n] = home(row, j);
    for (int k = 0; k < n; k++) {
        const T x = row > k ? a[k * n] : make<T>(0);
        if (row == k + 1)
            corner = x;
        const Real norm2 = block_reduce(abs2(x), Sum());
        const Reflection<T> p = reflect(k + 1 < n ? corner : make<T>(0), norm2);
        const T u = row == k + 1 ? p.head : x * p.normalizer;
        if (row >= k) {
            shared[row].u = u;
            home(row, k) = row == k ? p.g : u;
        }
        if (row == k) {
            d[k] = real(a[k * n]);
            e[k] = p.beta;
        }
        __syncthreads();
        const int end = row > k ? n : 0;
        T y = make<T>(0);
#pragma unroll 8
        for (int j = k + 1; j < end; j++)
            y = mul_add(a[j * n], shared[j].u, y);
        const Real along_u = Real(-0.5) * abs2(p.g) * block_reduce(dot_add(u, y, Real(0)), Sum());
        const T w = mul_add(u, along_u, conj(p.g) * y);
        if (row > k)
            shared[row].w = w;
        __syncthreads();
        // Four entries are loaded before any is stored, as the compiler cannot tell that a store
        // leaves the next load alone.
        for (int j = k + 1; j < end; j += 4) {
            T held[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const int at = min(j + i, n - 1);
                const ReflectorEntry<T> other = shared[at];
                held[i] = mul_add(-u, conj(other.w), mul_add(-w, conj(other.u), a[at * n]));
            }
#pragma unroll
            for (int i = 0; i < 4; i++)
                if (j + i < n)
                    a[(j + i) * n] = held[i];
        }
    }
}

// Finds the eigenvalues of T, and with VECTORS the columns of the real Z, and writes them to `work`
// in ascending order.
template <class L, bool VECTORS>
__global__ void __launch_bounds__(BSV_BLOCK_EIGH_MAX_SIZE)
    diagonalize_bands(bsv_packed packed, bsv_block_eigh work) {
    using Real = typename L::Real;
    __shared__ Band<L> all_bands[SLAB_WARPS][2][L::size];
    __shared__ Real all_values[SLAB_WARPS][L::size];
    __shared__ int ranks[L::size];
    const int64_t item = blockIdx.x;
    const int n = packed.matrices.rows, row = int(threadIdx.x);
    auto &bands = all_bands[row / WARP];
    Real *values = all_values[row / WARP];
    const Real *d = static_cast<const Real *>(work.bands) + 2 * item * n;
    for (int i = L::lane(); i < n; i += WARP)
        bands[0][i] = {d[i], d[n + i]};
    __syncwarp();
    RealRows<L> z;
    if (!diagonalize<L, VECTORS>(n, bands, values, z)) { // both warps get the same answer
        packed.info[item] = 1;
        return;
    }
    for_each_index(n, [&](int i) {
        int rank = 0;
        for (int j = 0; j < n; j++)
            rank += j < i ? values[j] <= values[i] : values[j] < values[i];
        ranks[i] = rank;
        static_cast<Real *>(work.values)[item * n + rank] = values[i];
    });
    if constexpr (VECTORS) {
        __syncthreads();
        Real *sorted = static_cast<Real *>(work.z) + item * n * n + row;
#pragma unroll
        for (int j = 0; j < L::size; j++)
            if (j < n && row < n)
                sorted[ranks[j] * n] = z[0][j];
    }
}

constexpr int VECTOR_LANES = 4;

// Overwrites the reflectors with V = Q Z. VECTOR_LANES lanes of a warp share each vector, and hold
// it in registers.
template <class T, int SIZE>
__global__ void __launch_bounds__(VECTOR_LANES *SIZE)
    transform_back(bsv_matrices matrices, const RealOf<T> *z) {
    constexpr int SLOTS = SIZE / VECTOR_LANES;
    const int n = matrices.rows, lane = int(threadIdx.x % VECTOR_LANES);
    const int column = int(threadIdx.x / VECTOR_LANES);
    const Stored<T> home = matrix_of<T>(matrices, blockIdx.x);
    T *reflectors = shared_at<T>(0); // one in each column, padded with zeros
    for_each_index(n * SIZE, [&](int at) {
        const int i = at % SIZE, k = at / SIZE;
        reflectors[at] = i > k && i < n ? home(i, k) : make<T>(0);
    });
    __shared__ T weights[SIZE];
    for_each_index(n, [&](int k) { weights[k] = -conj(home(k, k)); });
    T v[SLOTS];
#pragma unroll
    for (int s = 0; s < SLOTS; s++) {
        const int i = s * VECTOR_LANES + lane;
        v[s] = make<T>(i < n && column < n ? z[(int64_t(blockIdx.x) * n + column) * n + i] : 0);
    }
    __syncthreads();
    // Reflector k is zero up to row k. The reflectors are taken in runs that skip the same leading
    // slots, so that every register index is a constant.
#pragma unroll
    for (int skipped = SLOTS - 2; skipped >= 0; skipped -= 2)
#pragma unroll 1
        for (int k = min((skipped + 2) * VECTOR_LANES, n - 1) - 1; k >= skipped * VECTOR_LANES;
             k--) {
            const T *u = reflectors + k * SIZE + lane;
            T projection = make<T>(0);
#pragma unroll
            for (int s = skipped; s < SLOTS; s++)
                projection = mul_add(conj(u[s * VECTOR_LANES]), v[s], projection);
            projection = weights[k] * group_reduce<VECTOR_LANES>(projection, Sum());
#pragma unroll
            for (int s = skipped; s < SLOTS; s++)
                v[s] = mul_add(u[s * VECTOR_LANES], projection, v[s]);
        }
#pragma unroll
    for (int s = 0; s < SLOTS; s++)
        if (s * VECTOR_LANES + lane < n && column < n)
            home(s * VECTOR_LANES + lane, column) = v[s];
}

template <class T, int SIZE>
cudaError_t launch_block_eigh(const bsv_packed &packed, const bsv_block_eigh &work,
                              cudaStream_t stream) {
    using Real = RealOf<T>;
    using L = SlabLayout<Real, SIZE>;
    const bsv_matrices &a = packed.matrices;
    SharedMemory for_matrix, for_reflectors;
    for_matrix.take_bytes(sizeof(T) * a.rows * a.rows);
    for_reflectors.take_bytes(sizeof(T) * a.rows * SIZE);
    cudaError_t status = for_matrix.launch(reduce_to_tridiagonal<T>, a.count, whole_warps(a.rows),
                                           stream, a, static_cast<Real *>(work.bands));
    if (status == cudaSuccess)
        status = work.z ? launch(diagonalize_bands<L, true>, a.count, whole_warps(a.rows), stream,
                                 packed, work)
                        : launch(diagonalize_bands<L, false>, a.count, WARP, stream, packed, work);
    if (status != cudaSuccess || !work.z)
        return status;
    return for_reflectors.launch(transform_back<T, SIZE>, a.count,
                                 whole_warps(VECTOR_LANES * a.rows), stream, a,
                                 static_cast<const Real *>(work.z));
}

} // namespace bsv

cudaError_t bsv_launch_block_eigh(const bsv_packed *packed, const bsv_block_eigh *work,
                                  cudaStream_t stream) {
    using namespace bsv;
    return with_type(packed->matrices.type, [&](auto zero) {
        using T = decltype(zero);
        return packed->matrices.rows <= BSV_BLOCK_EIGH_SMALL_SIZE
                   ? launch_block_eigh<T, BSV_BLOCK_EIGH_SMALL_SIZE>(*packed, *work, stream)
                   : launch_block_eigh<T, BSV_BLOCK_EIGH_MAX_SIZE>(*packed, *work, stream);
    });
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
