// Blocked LU and Cholesky factorizations of a packed matrix (Golub and Van Loan, Matrix
// Computations, 4th edition, 2013, chapters 3 and 4):
//
//     P A = L U    with partial pivoting; each panel updates the columns after it (right-looking)
//     A = L Lᴴ     each panel is updated from the columns before it (left-looking)
//
// A panel is PANEL neighbouring columns. A thread block serves one matrix. Each thread owns a row,
// and holds its part of a panel in registers while the panel is factored. The factors are stored as
// in LAPACK.
#include "cuda/device/block.cuh"
#include "linalg/gpu/factor_kernels.h"

// Offsets within one small matrix are 32-bit, which saves registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace bsv {

constexpr int PANEL = 8, FACTOR_WARPS = BSV_BLOCK_MAX_SIZE / WARP;

template <class T>
struct alignas(16) Panel {
    T entry[PANEL];
};

// Copies this thread's row to shared memory, in the columns that `room` puts there.
template <class T>
BSV_INLINE Working<T> fetch_rows(Stored<T> home, int n, Room room) {
    const Working<T> a(home.first, n, room);
    const int row = int(threadIdx.x);
#pragma unroll 16
    for (int j = room.spilled; j < (row < n ? n : 0); j++)
        a.cache[(j - a.spilled) * a.pitch + row] = home(row, j);
    return a;
}

// Returns this thread's row of the panel that starts at column `first`, or zeros unless
// `is_active`.
template <class T>
BSV_INLINE Panel<T> load_panel(const Working<T> &a, int first, bool is_active) {
    Panel<T> own;
#pragma unroll
    for (int k = 0; k < PANEL; k++)
        own.entry[k] = is_active && first + k < a.rows ? a[first + k][threadIdx.x] : make<T>(0);
    return own;
}

// For each column j with first ≤ j < last, adds the dot product of `own` and above[j] to this
// thread's entry.
template <class T>
BSV_INLINE void update_row(const Working<T> &a, int first, int last, const Panel<T> &own,
                           const Panel<T> *above) {
    const auto updated = [&](T entry, int j) {
        const Panel<T> column = above[j];
#pragma unroll
        for (int k = 0; k < PANEL; k++)
            entry = mul_add(own.entry[k], column.entry[k], entry);
        return entry;
    };
    // Four entries are loaded before any is stored, as the compiler cannot tell that a store does
    // not affect the next load.
    const auto update = [&](T *entry, int step, int j, int end) {
        for (; j + 4 <= end; j += 4, entry += 4 * step) {
            T held[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                held[i] = updated(entry[i * step], j + i);
#pragma unroll
            for (int i = 0; i < 4; i++)
                entry[i * step] = held[i];
        }
#pragma unroll 1
        for (; j < end; j++, entry += step)
            *entry = updated(*entry, j);
    };
    const int cached = max(first, a.spilled);
    update(a.home + first * a.rows + threadIdx.x, a.rows, first, min(last, a.spilled));
    update(a.cache + (cached - a.spilled) * a.pitch + threadIdx.x, a.pitch, cached, last);
}

// Each warp's best candidate for the pivot row, with its pivot_key, at each step of a panel.
template <class T>
struct Candidates {
    Panel<T> rows[PANEL][FACTOR_WARPS];
    int keys[PANEL][FACTOR_WARPS];
};

// Factors the panel that starts at column `first`, of which `own` is this thread's row. Rows are
// never swapped. Instead `place` is n until this row is chosen as a pivot row, and then becomes the
// number of that step. winners[k] is set to the pivot row of the panel's step k. In `candidates`,
// that row's entry k is replaced by its reciprocal.
template <class T>
BSV_INLINE void factor_panel(int first, int n, Candidates<T> &candidates, Panel<T> &own, int &place,
                             int (&winners)[PANEL]) {
    const int row = int(threadIdx.x), warp = row / WARP;
#pragma unroll
    for (int k = 0; k < PANEL; k++) {
        if (first + k >= n)
            break;
        const int key = place == n ? pivot_key<BSV_BLOCK_MAX_SIZE>(own.entry[k], row) : -1;
        const T inverse_pivot = reciprocal(own.entry[k]);
        int best = warp_max(key);
        if (key == best && key >= 0) {
            candidates.rows[k][warp] = own;
            candidates.rows[k][warp].entry[k] = inverse_pivot;
        }
        if (row % WARP == 0)
            candidates.keys[k][warp] = best;
        __syncthreads();
#pragma unroll
        for (int other = 0; other < FACTOR_WARPS; other++)
            best = other * WARP < n ? max(best, candidates.keys[k][other]) : best;
        winners[k] = row_of_key<BSV_BLOCK_MAX_SIZE>(best);
        place = row == winners[k] ? first + k : place;
        if (place != n)
            continue;
        const Panel<T> &pivot_row = candidates.rows[k][winners[k] / WARP];
        own.entry[k] = own.entry[k] * pivot_row.entry[k];
#pragma unroll
        for (int j = k + 1; j < PANEL; j++)
            own.entry[j] = mul_add(-own.entry[k], pivot_row.entry[j], own.entry[j]);
    }
}

// `panels` is the offset in shared memory of a Panel for each column. A zero pivot is not reported,
// as it makes the factors non-finite, and so the solution too.
template <class T>
__global__ void __launch_bounds__(BSV_BLOCK_MAX_SIZE)
    block_lu(bsv_matrices matrices, int32_t *places, int panels, Room room) {
    __shared__ Candidates<T> candidates;
    Panel<T> *above = shared_at<Panel<T>>(panels);
    const int n = matrices.rows, row = int(threadIdx.x);
    const Stored<T> home = matrix_of<T>(matrices, blockIdx.x);
    const Working<T> a = fetch_rows(home, n, room);
    int place = row < n ? n : -1;
    for (int first = 0; first < n; first += PANEL) {
        const bool was_active = place == n;
        Panel<T> own = load_panel(a, first, was_active);
        int winners[PANEL];
        factor_panel(first, n, candidates, own, place, winners);
#pragma unroll
        for (int k = 0; k < PANEL; k++)
            if (was_active && first + k < n)
                a[first + k][row] = own.entry[k];
        // Here a thread serves a column, and computes its entries of U in the panel's pivot rows.
        if (row >= first + PANEL && row < n) {
            T *column = a[row];
            Panel<T> u;
#pragma unroll
            for (int k = 0; k < PANEL; k++) {
                T entry = column[winners[k]];
#pragma unroll
                for (int j = 0; j < k; j++)
                    entry =
                        mul_add(candidates.rows[k][winners[k] / WARP].entry[j], u.entry[j], entry);
                u.entry[k] = -entry;
            }
#pragma unroll
            for (int k = 0; k < PANEL; k++)
                column[winners[k]] = -u.entry[k];
            above[row] = u;
        }
        __syncthreads();
        if (place == n)
            update_row(a, first + PANEL, n, own, above);
    }
    // Finally each row moves to its place.
    for (int j = 0; j < a.spilled; j++) {
        const T entry = row < n ? home(row, j) : make<T>(0);
        __syncthreads();
        if (row < n)
            home(place, j) = entry;
    }
    if (row >= n)
        return;
    places[int64_t(blockIdx.x) * n + row] = place;
#pragma unroll 8
    for (int j = a.spilled; j < n; j++)
        home(place, j) = a.cache[(j - a.spilled) * a.pitch + row];
}

// A panel takes the updates from all earlier columns at once, so the matrix can stay in global
// memory.
template <class T, int MOST_ROWS>
__global__ void __launch_bounds__(MOST_ROWS) block_cholesky(bsv_matrices matrices, int *info) {
    using Real = RealOf<T>;
    // `corner` holds each column of the panel's top square before it is scaled. `left` holds the
    // earlier columns of L in the rows of that square, negated and conjugated.
    __shared__ Panel<T> corner[PANEL];
    Panel<T> *left = shared_at<Panel<T>>(0); // one Panel for each column
    const int n = matrices.rows, row = int(threadIdx.x);
    T *a = matrix_of<T>(matrices, blockIdx.x).first;
    for (int first = 0; first < n; first += PANEL) {
        const bool is_active = row >= first && row < n;
        Panel<T> own;
#pragma unroll
        for (int k = 0; k < PANEL; k++)
            own.entry[k] = is_active && first + k < n ? a[(first + k) * n + row] : make<T>(0);
        for_each_loaded(
            PANEL, max(first, 1),
            [&](int i, int j) { return -conj(a[j * n + min(first + i, n - 1)]); },
            [&](int i, int j, T entry) { left[j].entry[i] = entry; });
        __syncthreads();
        for (int j = 0; is_active && j < first; j += PANEL) {
            Panel<T> earlier;
#pragma unroll
            for (int i = 0; i < PANEL; i++)
                earlier.entry[i] = a[(j + i) * n + row];
#pragma unroll
            for (int i = 0; i < PANEL; i++)
#pragma unroll
                for (int k = 0; k < PANEL; k++)
                    own.entry[k] = mul_add(earlier.entry[i], left[j + i].entry[k], own.entry[k]);
        }
#pragma unroll
        for (int k = 0; k < PANEL; k++) {
            if (first + k >= n)
                break;
            if (row >= first && row < first + PANEL)
                corner[k].entry[row - first] = own.entry[k];
            __syncthreads();
            const Real pivot = real(corner[k].entry[k]), normalizer = inverse_sqrt(pivot);
            // The diagonal was scaled to be near 1, so a denormal pivot counts as zero.
            if (!(pivot >= Limits<Real>::least_normal)) {
                if (row == 0)
                    info[blockIdx.x] = first + k + 1;
                return;
            }
            if (!is_active)
                continue;
            own.entry[k] = (row == first + k ? make<T>(pivot) : own.entry[k]) * normalizer;
            const T weight = own.entry[k] * -normalizer;
#pragma unroll
            for (int j = k + 1; j < PANEL; j++)
                own.entry[j] = mul_add(weight, conj(corner[k].entry[j]), own.entry[j]);
            if (row >= first + k)
                a[(first + k) * n + row] = own.entry[k];
        }
        __syncthreads();
    }
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_block_lu(const bsv_packed *packed, int32_t *places, cudaStream_t stream) {
    const bsv_matrices &a = packed->matrices;
    return with_type(a.type, [&](auto zero) {
        using T = decltype(zero);
        SharedMemory shared;
        const int panels = shared.take_bytes(a.rows * sizeof(Panel<T>));
        const Room room = shared.take<T>(a.rows | 1, a.rows);
        return shared.launch(block_lu<T>, a.count, whole_warps(a.rows), stream, a, places, panels,
                             room);
    });
}

cudaError_t bsv_launch_block_cholesky(const bsv_packed *packed, cudaStream_t stream) {
    const bsv_matrices &a = packed->matrices;
    return with_type(a.type, [&](auto zero) {
        using T = decltype(zero);
        SharedMemory shared;
        shared.take_bytes(a.rows * sizeof(Panel<T>));
        return shared.launch(a.rows <= BSV_BLOCK_MAX_SIZE
                                 ? block_cholesky<T, BSV_BLOCK_MAX_SIZE>
                                 : block_cholesky<T, BSV_BLOCK_EIGH_MAX_SIZE>,
                             a.count, whole_warps(a.rows), stream, a, packed->info);
    });
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)
