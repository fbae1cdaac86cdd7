// Cholesky with its checks in one kernel, for n ≤ 64. With D the diagonal scale that takes A's
// diagonal near 1, it eliminates in M = D A D. Step k computes
//
//     fᵢₖ = mᵢₖ / √mₖₖ for i ≥ k,    and then    mᵢⱼ ← mᵢⱼ − fᵢₖ conj(fⱼₖ),
//
// so that D A D = F Fᴴ and L = D⁻¹ F. The factor needs that update only for i, j > k. For the
// condition it is applied to all entries, and row and column k become mᵢₖ / mₖₖ with −1 / mₖₖ on
// the diagonal. That is Gauss–Jordan elimination, which ends with M = −(D A D)⁻¹ (Goodnight, "A
// tutorial on the SWEEP operator", The American Statistician 33, 1979).
//
// The factor has the bits of linalg/gpu/cholesky.cuh, as both round alike and D holds powers of
// two.
//
// A thread block serves one item. Its threads form a square grid, which is laid over the matrix
// again and again. Each place where it lies is a patch, and a thread keeps its entry of each patch
// on or below the diagonal in a register.
#include "cuda/device/source.cuh"
#include "ops/cholesky/kernels.h"

namespace bsv {

// SIDE × SIDE threads serve a matrix of up to PATCHES × PATCHES patches, which is padded with
// zeros.
template <class T, int SIDE, int PATCHES>
struct Grid {
    using Real = RealOf<T>;
    static constexpr int SIZE = SIDE * PATCHES;
    struct Shared {
        union {
            T factor[SIZE * (SIZE + 1) / 2]; // F, packed by columns
            Real sums[SIZE][SIDE + 1];       // for norm1
        };
        T columns[2][SIZE]; // column k of M, with −1 in place of the pivot; the steps alternate
        Real pivots[2], balance[SIZE];

        BSV_INLINE T &f(int i, int k) { return factor[k * SIZE - k * (k + 1) / 2 + i]; }
    };
    Shared &shared;
    int n;
    T m[PATCHES][PATCHES];

    // This thread's row in patch row r, and its column in patch column c.
    static BSV_INLINE int row(int r) { return r * SIDE + int(threadIdx.x % SIDE); }
    static BSV_INLINE int column(int c) { return c * SIDE + int(threadIdx.x / SIDE); }

    // Calls visit(r, c) for the patches on and below the diagonal, from patch column `first` on.
    template <class Visit>
    static BSV_INLINE void for_each_patch(int first, Visit visit) {
#pragma unroll
        for (int c = first; c < PATCHES; c++)
#pragma unroll
            for (int r = c; r < PATCHES; r++)
                visit(r, c);
    }

    // Sets M = A, from the triangle `uplo`. Calls inspect(entry, offset) with each stored entry
    // that it reads, and the offset of the one opposite.
    template <class Inspect>
    BSV_INLINE void load(Stored<const T> a, bsv_uplo uplo, Inspect inspect) {
        const bool is_upper = uplo == BSV_UPLO_UPPER;
        const int step_down = int(is_upper ? a.column_step : a.row_step);
        const int step_across = int(is_upper ? a.row_step : a.column_step);
        for_each_patch(0, [&](int r, int c) {
            const int last = max(row(r), column(c)), first = min(row(r), column(c));
            const int i = last < n ? last : 0, j = last < n ? first : 0;
            const T stored = a.first[i * step_down + j * step_across];
            inspect(stored, j * step_down + i * step_across);
            const Real im = (row(r) > column(c)) != is_upper ? imag(stored) : -imag(stored);
            m[r][c] = last < n ? make<T>(real(stored), i == j ? 0 : im) : make<T>(0);
        });
    }

    // Sets M = D M D.
    BSV_INLINE void equilibrate() {
        for_each_patch(0, [&](int r, int c) {
            m[r][c] = scaled_by(m[r][c], shared.balance[row(r)], shared.balance[column(c)]);
        });
    }

    // This thread's sums of |mᵢⱼ| in each of its columns, and in each of its rows. A patch below
    // the diagonal also stands for its mirror image, whose columns are those rows.
    struct Sums {
        Real down[PATCHES], across[PATCHES];
    };
    BSV_INLINE Sums own_sums() const {
        Sums own = {};
        for_each_patch(0, [&](int r, int c) {
            own.down[c] += modulus(m[r][c]);
            own.across[r] += r > c ? modulus(m[r][c]) : 0;
        });
        return own;
    }

    // Returns the 1-norm of the matrix that gave the sums, and overwrites F. It begins and ends
    // with a barrier.
    BSV_INLINE Real norm1(const Sums &own) const {
        Real sum = 0;
        __syncthreads();
#pragma unroll
        for (int c = 0; c < PATCHES; c++)
            shared.sums[column(c)][row(0)] = own.down[c];
        __syncthreads();
#pragma unroll
        for (int r = 1; r < PATCHES; r++)
            shared.sums[row(r)][column(0)] += own.across[r];
        __syncthreads();
        for (int k = 0; int(threadIdx.x) < n && k < SIDE; k++)
            sum += shared.sums[threadIdx.x][k];
        return block_reduce(sum, Worst());
    }

    // Copies column k = `patch`·SIDE + `within` to shared memory, and clears row and column k, so
    // that the update fills them.
    BSV_INLINE void publish(int patch, int within, bool inverts) {
        T *published = shared.columns[within % 2];
        if (column(0) == within) {
            if (row(0) == within) {
                shared.pivots[within % 2] = real(m[patch][patch]);
                m[patch][patch] = make<T>(-1);
            }
#pragma unroll
            for (int r = patch; r < PATCHES; r++) {
                published[row(r)] = m[r][patch];
                m[r][patch] = make<T>(0);
            }
        }
        if (inverts && row(0) == within) {
#pragma unroll
            for (int c = 0; c <= patch; c++) {
                if (c < patch)
                    published[column(c)] = conj(m[patch][c]);
                m[patch][c] = make<T>(0);
            }
        }
    }

    // Writes F, and with `inverts` leaves minus the inverse in M. Returns whether A is positive
    // definite. The diagonal is near 1, so a denormal pivot counts as zero. It ends with a barrier.
    template <bool INVERTS>
    BSV_INLINE bool eliminate() {
        const int own = int(threadIdx.x);
#pragma unroll
        for (int patch = 0; patch < PATCHES; patch++)
#pragma unroll 1
            for (int within = 0; within < min(SIDE, n - patch * SIDE); within++) {
                publish(patch, within, INVERTS);
                __syncthreads();
                const int k = patch * SIDE + within;
                const T *published = shared.columns[within % 2];
                const Real pivot = shared.pivots[within % 2], normalizer = inverse_sqrt(pivot);
                if (!(pivot >= Limits<Real>::least_normal))
                    return false;
                for_each_patch(INVERTS ? 0 : patch, [&](int r, int c) {
                    m[r][c] = mul_add(published[row(r)] * normalizer,
                                      -conj(published[column(c)] * normalizer), m[r][c]);
                });
                if (own >= k && own < SIZE)
                    shared.f(own, k) = (own == k ? make<T>(pivot) : published[own]) * normalizer;
            }
        __syncthreads();
        return true;
    }

    // Subtracts F Fᴴ from M.
    BSV_INLINE void subtract_product() {
#pragma unroll
        for (int patch = 0; patch < PATCHES; patch++)
#pragma unroll 2
            for (int k = patch * SIDE; k < min((patch + 1) * SIDE, n); k++) {
                const auto f = [&](int i, int of_patch) {
                    return of_patch > patch || i >= k ? shared.f(i, k) : make<T>(0);
                };
                for_each_patch(patch, [&](int r, int c) {
                    m[r][c] = mul_add(-f(row(r), r), conj(f(column(c), c)), m[r][c]);
                });
            }
    }

    // Returns ‖D⁻¹ M D⁻¹‖² times root⁴. It is a barrier.
    BSV_INLINE Real unscaled_norm2(Real root) const {
        const auto weight = [&](int k) { return root * inverse_of_scale(shared.balance[k]); };
        Real sum = 0;
        for_each_patch(0, [&](int r, int c) {
            sum += abs2(m[r][c] * (weight(row(r)) * weight(column(c)))) * Real(r > c ? 2 : 1);
        });
        return block_reduce(sum, Sum());
    }

    // Stores L, or NaN. A warp writes neighbouring elements.
    BSV_INLINE void store(Stored<T> l, bool is_solved) const {
        const bool by_rows = l.column_step == 1;
        for (int line = int(threadIdx.x / WARP); line < n; line += SIDE * SIDE / WARP)
            for (int at = int(threadIdx.x % WARP); at < n; at += WARP) {
                const int i = by_rows ? line : at, j = by_rows ? at : line;
                const T entry = is_solved && i >= j
                                    ? shared.f(i, j) * inverse_of_scale(shared.balance[i])
                                    : make<T>(0);
                l.first[line * n + at] = is_solved ? entry : not_a_number<T>();
            }
    }
};

// The threads that should fit a multiprocessor together, which limits their registers.
template <class T>
constexpr int RESIDENT_GRID_THREADS = sizeof(T) == 4 ? 1024 : (sizeof(T) == 8 ? 768 : 512);

template <class T, int SIDE, int PATCHES, bool CHECKS>
__global__ void __launch_bounds__(SIDE *SIDE, RESIDENT_GRID_THREADS<T> / (SIDE * SIDE))
    cholesky_on_grid(const __grid_constant__ bsv_grid_cholesky batch) {
    using Real = RealOf<T>;
    using G = Grid<T, SIDE, PATCHES>;
    __shared__ typename G::Shared shared;
    const int64_t item = blockIdx.x;
    const int n = batch.factor.rows, own = int(threadIdx.x);
    const Stored<const T> a = matrix_of<const T>(batch.a.matrices, item);
    const Stored<T> l = matrix_of<T>(batch.factor, item);
    G grid = {shared, n, {}};
    const Real diagonal = real(a(min(own, n - 1), min(own, n - 1)));
    int bits = 0, gap_bits = 0;
    grid.load(a, batch.a.uplo, [&](T entry, int opposite) {
        const T mirror = batch.a.uplo == BSV_UPLO_BOTH ? conj(a.first[opposite]) : entry;
        bits = max(bits, max(magnitude_bits(entry), magnitude_bits(mirror)));
        gap_bits = max(gap_bits, leading_bits(entry - mirror));
    });
    if (own < G::SIZE)
        shared.balance[own] = root_scale(diagonal);
    const Scale<Real> scale(block_reduce(bits, Max()));
    int status = scale.finite
                     ? judge_asymmetry(batch.a, a, block_reduce(gap_bits, Max()), scale.factor)
                     : BSV_NONFINITE;
    grid.equilibrate();
    Real norm1 = 0, logdet = 0, residual = 0, rcond = 1;
    if (CHECKS)
        norm1 = grid.norm1(grid.own_sums());
    if (status == BSV_OK && !grid.template eliminate<CHECKS>())
        status = BSV_NOT_POSITIVE_DEFINITE;
    grid.store(l, status == BSV_OK);
    if (status == BSV_OK)
        logdet = reduce_indices(n, Sum(), [&](int i) {
            return 2 * log(real(shared.f(i, i)) * inverse_of_scale(shared.balance[i]));
        });
    if (CHECKS && status == BSV_OK) {
        const typename G::Sums of_inverse = grid.own_sums();
        grid.load(a, batch.a.uplo, [](T, int) {});
        grid.equilibrate();
        const Real root = root_scale(scale.inverse), norm2 = grid.unscaled_norm2(root);
        grid.subtract_product();
        residual = sqrt(grid.unscaled_norm2(root) / norm2);
        rcond = 1 / (norm1 * grid.norm1(of_inverse));
        if (rcond < batch.outcomes.failing_rcond) {
            status = BSV_ILL_CONDITIONED;
            grid.store(l, false);
        }
    }
    if (own != 0)
        return;
    static_cast<Real *>(batch.logdet)[item] = status == BSV_OK ? logdet : not_a_number<Real>();
    batch.outcomes.status[item] = status;
    if (CHECKS) {
        record_condition(batch.outcomes, item, rcond);
        record_residual(batch.outcomes, item, residual);
    }
}

template <class T, int SIDE, int PATCHES>
cudaError_t launch_grid(const bsv_grid_cholesky &batch, cudaStream_t stream) {
    return launch(batch.outcomes.residual ? cholesky_on_grid<T, SIDE, PATCHES, true>
                                          : cholesky_on_grid<T, SIDE, PATCHES, false>,
                  batch.factor.count, SIDE * SIDE, stream, batch);
}

} // namespace bsv

cudaError_t bsv_launch_grid_cholesky(const bsv_grid_cholesky *batch, cudaStream_t stream) {
    using namespace bsv;
    const int n = batch->factor.rows;
    return with_type(batch->factor.type, [&](auto zero) {
        using T = decltype(zero);
        if (n <= 32)
            return launch_grid<T, 8, 4>(*batch, stream);
        return n <= 48 ? launch_grid<T, 16, 3>(*batch, stream)
                       : launch_grid<T, 16, 4>(*batch, stream);
    });
}
