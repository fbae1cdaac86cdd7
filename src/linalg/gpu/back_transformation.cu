// Turns the eigenvectors of the tridiagonal matrix into those of A, and applies the phase rule:
//
//     V = Pₙ₋₁ᴴ ⋯ P₁ᴴ Z,    Pₖᴴ = I − ḡₖ vₖ vₖᴴ.
//
// The reflector vₖ has k entries, and is followed by −ḡₖ in memory (see reduction.cu). A group of
// LANES lanes holds a few columns in registers, and a thread block passes the reflectors through
// shared memory.
#include "cuda/device/block.cuh"
#include "linalg/gpu/eigensolver.h"
#include "linalg/gpu/phase.cuh"

// Offsets within one matrix are 32-bit, which saves registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace bsv {

// A lane has this many rows of each of its columns.
constexpr int ROW_SLOTS = 16, BACK_THREADS = 256;

template <class T, int LANES>
struct HeldColumns {
    using Real = RealOf<T>;
    static constexpr int COUNT = 16 / sizeof(T), ROWS = LANES * ROW_SLOTS;
    // A lane's rows come in runs, which one load takes.
    static constexpr int RUN = sizeof(T) == 16 ? 1 : 2;
    struct alignas(RUN * sizeof(T)) Run {
        T entries[RUN];
    };
    // The reflectors that are in shared memory at a time.
    static constexpr int STAGED = sizeof(T) * ROWS > 4096 ? 4 : 8;

    T entries[COUNT][ROW_SLOTS];

    static BSV_INLINE int row(int slot) {
        return (slot / RUN * LANES + int(threadIdx.x % LANES)) * RUN + slot % RUN;
    }

    // Applies a reflector that is zero from the slot USED on.
    template <int USED>
    BSV_INLINE void reflect(const T *reflector, T weight) {
        Run v[USED / RUN];
#pragma unroll
        for (int s = 0; s < USED; s += RUN)
            v[s / RUN] = *reinterpret_cast<const Run *>(reflector + row(s));
#pragma unroll
        for (auto &column : entries) {
            T halves[2] = {};
#pragma unroll
            for (int s = 0; s < USED; s++) {
                T &half = halves[COUNT == 1 ? s % 2 : 0];
                half = mul_add(conj(v[s / RUN].entries[s % RUN]), column[s], half);
            }
            const T projection =
                weight * group_reduce<LANES>(COUNT == 1 ? halves[0] + halves[1] : halves[0], Sum());
#pragma unroll
            for (int s = 0; s < USED; s++)
                column[s] = mul_add(v[s / RUN].entries[s % RUN], projection, column[s]);
        }
    }

    // Applies the reflectors that reach into the slots USED − 2 and USED − 1, and then all longer
    // ones. The recursion makes every index into registers a constant.
    template <int USED = 2>
    BSV_INLINE void reflect_all(int n, const T *reflectors, T (*staged)[ROWS], T *weights) {
        constexpr int LENGTH = USED * LANES;
#pragma unroll 1
        for (int first = LENGTH - 2 * LANES + 1; first < min(LENGTH + 1, n); first += STAGED) {
            const int count = min(STAGED, n - first);
            __syncthreads();
#pragma unroll 4
            for (int at = int(threadIdx.x); at < count * LENGTH; at += int(blockDim.x)) {
                const int k = first + at / LENGTH, i = at % LENGTH;
                staged[at / LENGTH][i] = i < k ? reflectors[k * (k + 1) / 2 + i] : T{};
            }
            if (const int k = first + int(threadIdx.x); k < first + count)
                weights[threadIdx.x] = reflectors[k * (k + 1) / 2 + k];
            __syncthreads();
#pragma unroll 1
            for (int k = 0; k < count; k++)
                reflect<USED>(staged[k], weights[k]);
        }
        if constexpr (USED < ROW_SLOTS)
            reflect_all<USED + 2>(n, reflectors, staged, weights);
    }

    // Returns the phase of a column, and its squared length in `length2`.
    BSV_INLINE Phase<T> phase_of(const T (&column)[ROW_SLOTS], bsv_phase rule,
                                 Real &length2) const {
        Real largest2 = 0;
        length2 = 0;
#pragma unroll
        for (const T entry : column) {
            largest2 = max(largest2, abs2(entry));
            length2 += abs2(entry);
        }
        const Real threshold = phase_threshold(rule, group_reduce<LANES>(largest2, Max()));
        int best = -1; // the largest of these keys is the pivot's
        T candidate = {};
#pragma unroll
        for (int s = 0; s < ROW_SLOTS; s++) {
            const int key = rule == BSV_PHASE_LAST ? row(s) : ROWS - 1 - row(s);
            if (abs2(column[s]) >= threshold && key > best) {
                best = key;
                candidate = column[s];
            }
        }
        best = max(group_reduce<LANES>(best, Max()), 0);
        const int pivot = rule == BSV_PHASE_LAST ? best : ROWS - 1 - best;
        return {pivot, group_broadcast<LANES>(candidate, pivot / RUN % LANES)};
    }
};

// An item's columns are divided among `parts` thread blocks.
template <class T, int LANES>
__global__ void __launch_bounds__(BACK_THREADS, 2)
    transform_back(const __grid_constant__ bsv_eigensolver solver, int64_t scratch_bytes,
                   int parts) {
    using Held = HeldColumns<T, LANES>;
    using Real = RealOf<T>;
    alignas(16) __shared__ T staged[Held::STAGED][Held::ROWS];
    __shared__ T weights[Held::STAGED];
    const int n = solver.matrices.rows, k = solver.vectors.columns;
    const int64_t item = blockIdx.x / parts;
    if (is_skipped(solver.gate, item))
        return;
    const int first = int((blockIdx.x % parts * blockDim.x + threadIdx.x) / LANES) * Held::COUNT;
    const Real *z = reinterpret_cast<const Real *>(static_cast<const char *>(solver.scratch) +
                                                   item * scratch_bytes);
    Held held;
#pragma unroll
    for (int s = 0; s < ROW_SLOTS; s++)
#pragma unroll
        for (int c = 0; c < Held::COUNT; c++)
            held.entries[c][s] =
                make<T>(Held::row(s) < n && first + c < k ? z[Held::row(s) * n + first + c] : 0);
    held.reflect_all(n, static_cast<const T *>(solver.reflectors) + item * (n * (n + 1) / 2),
                     staged, weights);

    const bsv_matrices &vectors = solver.vectors;
    T *to = static_cast<T *>(vectors.data) + item * n * k;
    const int row_step = vectors.row_major ? k : 1, column_step = vectors.row_major ? 1 : n;
#pragma unroll
    for (int c = 0; c < Held::COUNT; c++) {
        Real length2 = 0;
        const Phase<T> phase = held.phase_of(held.entries[c], solver.phase, length2);
        if (first + c >= k)
            continue;
        if (!isfinite(length2))
            solver.info[item] = 1;
#pragma unroll
        for (int s = 0; s < ROW_SLOTS; s++)
            if (Held::row(s) < n)
                to[Held::row(s) * row_step + (first + c) * column_step] =
                    phase.turned(Held::row(s), held.entries[c][s]);
    }
}

template <class T, int LANES = 4>
cudaError_t launch_back_transformation(const bsv_eigensolver &solver, cudaStream_t stream) {
    using Held = HeldColumns<T, LANES>;
    const int n = solver.matrices.rows;
    if constexpr (LANES < WARP)
        if (n > Held::ROWS)
            return launch_back_transformation<T, 2 * LANES>(solver, stream);
    const int threads = (solver.vectors.columns + Held::COUNT - 1) / Held::COUNT * LANES;
    const int parts = (threads + BACK_THREADS - 1) / BACK_THREADS;
    return launch(transform_back<T, LANES>, solver.matrices.count * parts,
                  whole_warps((threads + parts - 1) / parts), stream, solver,
                  bsv_eigensolver_scratch_bytes(solver.matrices.type, n), parts);
}

static_assert(WARP * ROW_SLOTS == BSV_BLOCK_EIGH_MAX_SIZE);

} // namespace bsv

cudaError_t bsv_launch_back_transformation(const bsv_eigensolver *solver, cudaStream_t stream) {
    return bsv::with_type(solver->matrices.type, [&](auto zero) {
        return bsv::launch_back_transformation<decltype(zero)>(*solver, stream);
    });
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
