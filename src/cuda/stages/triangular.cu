// Forward substitution by columns (Golub and Van Loan, Matrix Computations, 4th edition, 2013,
// section 3.1):
//
//     xₖ = bₖ / mₖₖ,    bᵢ ← bᵢ − mᵢₖ xₖ   for i > k.
//
// Any other triangular system becomes one with a lower triangle M by transposing it, or by
// reversing its rows and columns. A group of LANES lanes holds a few right-hand sides in registers,
// and a thread block passes the columns of M through shared memory.
#include "cuda/stages/triangular.h"

#include "cuda/device/block.cuh"

namespace bsv {

// A lane has this many rows of each of its right-hand sides.
constexpr int RHS_SLOTS = 16, DIVIDE_THREADS = 256;

// Matrices whose entry (i, j) is at first + item·item_step + i·row_step + j·column_step.
template <class T>
struct Stepped {
    T *first;
    int64_t item_step, row_step, column_step;

    BSV_INLINE T &operator()(int64_t item, int64_t i, int64_t j) const {
        return first[item * item_step + i * row_step + j * column_step];
    }
};

template <class T>
struct LowerSystem {
    Stepped<const T> m;
    Stepped<T> b;
    int n;
    int64_t rhs_count;
    bool conjugates, has_unit_diagonal; // M is conjugated as it is read
};

// Returns 1/x, also where |x|² is out of range.
template <class T>
BSV_INLINE T safe_reciprocal(T x) {
    const RealOf<T> factor = Scale<RealOf<T>>(magnitude_bits(x)).factor;
    return reciprocal(x * factor) * factor;
}

// Some columns of M in shared memory, negated, and with zeros down to the diagonal.
template <class T, int ROWS>
struct StagedColumns {
    static constexpr int COUNT = std::clamp(16384 / (ROWS * int(sizeof(T))), 4, 16);
    T below[COUNT][ROWS + 1];
    T reciprocals[COUNT]; // of their diagonal entries

    // Loads the columns from `first` on, in the rows from `top` up to `bottom`. It is a barrier.
    __device__ __noinline__ void load(const LowerSystem<T> &system, int64_t item, int first,
                                      int top, int bottom) {
        const auto entry = [&](int i, int k) {
            const T stored = system.m(item, i, k);
            return system.conjugates ? conj(stored) : stored;
        };
        const int n = system.n, height = bottom - top;
        const bool is_by_columns = system.m.row_step == 1 || system.m.row_step == -1;
        __syncthreads();
#pragma unroll 4
        for (int at = int(threadIdx.x); at < COUNT * height; at += int(blockDim.x)) {
            const int own = is_by_columns ? at / height : at % COUNT;
            const int i = top + (is_by_columns ? at - own * height : at / COUNT);
            below[own][i] = i > first + own && i < n ? -entry(i, first + own) : T{};
        }
        if (const int k = first + int(threadIdx.x); threadIdx.x < COUNT && k < n)
            reciprocals[threadIdx.x] =
                system.has_unit_diagonal ? make<T>(1) : safe_reciprocal(entry(k, k));
        __syncthreads();
    }
};

// An item's right-hand sides are divided among `parts` thread blocks. They have SLOTS·LANES rows at
// most.
template <class T, int LANES, int SLOTS>
__global__ void __launch_bounds__(DIVIDE_THREADS, 2)
    substitute_forward(const __grid_constant__ LowerSystem<T> system, int64_t parts) {
    constexpr int HELD = 16 / sizeof(T);
    using Staged = StagedColumns<T, LANES * SLOTS>;
    __shared__ Staged staged;
    const int n = system.n, lane = int(threadIdx.x % LANES);
    const int64_t item = blockIdx.x / parts;
    const int64_t first = (blockIdx.x % parts * blockDim.x + threadIdx.x) / LANES * HELD;
    T x[HELD][SLOTS];
#pragma unroll
    for (int c = 0; c < HELD; c++) {
        const T *column = &system.b(item, lane, first + c);
#pragma unroll
        for (int s = 0; s < SLOTS; s++)
            x[c][s] = s * LANES + lane < n && first + c < system.rhs_count
                          ? column[s * LANES * system.b.row_step]
                          : T{};
    }
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++)
#pragma unroll 1
        for (int k = slot * LANES; k < min((slot + 1) * LANES, n); k++) {
            const int own = k % Staged::COUNT;
            if (own == 0)
                staged.load(system, item, k, slot * LANES, SLOTS * LANES);
            T solved[HELD];
#pragma unroll
            for (int c = 0; c < HELD; c++)
                solved[c] = group_broadcast<LANES>(x[c][slot], k % LANES) * staged.reciprocals[own];
#pragma unroll
            for (int s = slot; s < SLOTS; s++) {
                const T entry = staged.below[own][s * LANES + lane];
#pragma unroll
                for (int c = 0; c < HELD; c++)
                    x[c][s] = s == slot && lane == k % LANES ? solved[c]
                                                             : mul_add(entry, solved[c], x[c][s]);
            }
        }
#pragma unroll
    for (int c = 0; c < HELD; c++) {
        T *column = &system.b(item, lane, first + c);
#pragma unroll
        for (int s = 0; s < SLOTS; s++)
            if (s * LANES + lane < n && first + c < system.rhs_count)
                column[s * LANES * system.b.row_step] = x[c][s];
    }
}

template <class T, int LANES = 4, int SLOTS = RHS_SLOTS * 3 / 4>
cudaError_t launch_forward(const LowerSystem<T> &system, int64_t items, cudaStream_t stream) {
    if constexpr (SLOTS < RHS_SLOTS) {
        if (system.n > LANES * SLOTS)
            return launch_forward<T, LANES, RHS_SLOTS>(system, items, stream);
    } else if constexpr (LANES < WARP) {
        if (system.n > LANES * SLOTS)
            return launch_forward < T, 2 * LANES,
                   LANES == 4 ? RHS_SLOTS * 3 / 4 : RHS_SLOTS > (system, items, stream);
    }
    constexpr int HELD = 16 / sizeof(T);
    const int64_t threads = (system.rhs_count + HELD - 1) / HELD * LANES;
    const int64_t parts = (threads + DIVIDE_THREADS - 1) / DIVIDE_THREADS;
    return launch(substitute_forward<T, LANES, SLOTS>, items * parts,
                  whole_warps(int((threads + parts - 1) / parts)), stream, system, parts);
}

static_assert(WARP * RHS_SLOTS == BSV_BLOCK_EIGH_MAX_SIZE);

// X op(A) = B is op(A)ᵀ Xᵀ = Bᵀ. If all items share A, their matrices B lie side by side and are
// solved as one wide matrix.
template <class T>
cudaError_t launch_divide(bsv_triangular how, const bsv_matrices &a, const bsv_matrices &b,
                          cudaStream_t stream) {
    const int64_t n = a.rows;
    const bool as_one = a.count == 1 && !how.is_on_right;
    LowerSystem<T> system = {{static_cast<const T *>(a.data), a.count == 1 ? 0 : n * n, 1, n},
                             {static_cast<T *>(b.data), int64_t(b.rows) * b.columns, 1, b.rows},
                             a.rows,
                             how.is_on_right ? b.rows : b.columns * (as_one ? b.count : 1),
                             how.is_adjoint,
                             how.has_unit_diagonal};
    if (how.is_on_right)
        std::swap(system.b.row_step, system.b.column_step);
    const bool transposes = how.is_adjoint != how.is_on_right;
    if (transposes)
        std::swap(system.m.row_step, system.m.column_step);
    if (how.is_upper != transposes) {
        system.m = {system.m.first + (n * n - 1), system.m.item_step, -system.m.row_step,
                    -system.m.column_step};
        system.b.first += (n - 1) * system.b.row_step;
        system.b.row_step *= -1;
    }
    return launch_forward(system, as_one ? 1 : b.count, stream);
}

} // namespace bsv

cudaError_t bsv_launch_divide(bsv_triangular how, const bsv_matrices *a, const bsv_matrices *b,
                              cudaStream_t stream) {
    if (b->count == 0)
        return cudaSuccess;
    return bsv::with_type(a->type, [&](auto zero) {
        return bsv::launch_divide<decltype(zero)>(how, *a, *b, stream);
    });
}
