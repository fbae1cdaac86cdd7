// Least squares for small matrices, by the SVD of linalg/gpu/tile_jacobi.cuh cut to the rank of A:
//
//     x = V S⁻¹ Uᴴ b
//
// (Golub and Van Loan, Matrix Computations, 4th edition, 2013, section 5.5). The method `jacobi`
// does all of it in one kernel, in which a lane takes whole right-hand sides. It leaves the same
// items to the retry as block.cu does. The method `block` takes only the SVD from here.
#include "cuda/device/block.cuh"
#include "cuda/device/grading.cuh"
#include "linalg/gpu/tile_jacobi.cuh"
#include "ops/lstsq/kernels.h"

namespace bsv {

// Returns the length of a vector with entries of any size.
template <class T, int SIZE>
BSV_INLINE double length_of(const T (&vector)[SIZE]) {
    int bits = 0;
#pragma unroll
    for (int i = 0; i < SIZE; i++)
        bits = max(bits, magnitude_bits(vector[i]));
    const Scale<RealOf<T>> scale(bits);
    RealOf<T> sum = 0;
#pragma unroll
    for (int i = 0; i < SIZE; i++)
        sum += abs2(vector[i] * scale.factor);
    return double(sqrt(sum)) * scale.inverse;
}

// One item with its SVD. The matrix that was decomposed is A times `scale`, or its transpose if A
// is wide.
template <class L>
struct SmallFit {
    using T = typename L::T;
    using Real = typename L::Real;
    using Vector = T[L::size];
    const SvdStorage<L> &svd;
    Stored<const T> stored;
    int m, n;
    Real scale, largest, cutoff;

    // What `measure` finds.
    int rank = 0;
    double condition = 1, norm = 0;

    // Sets `row` to row i of the scaled A, padded with zeros.
    BSV_INLINE void load_row(int i, Vector &row) const {
#pragma unroll
        for (int j = 0; j < L::size; j++)
            row[j] = j < n ? stored(i, j) * scale : make<T>(0);
    }

    BSV_INLINE T left(int i, int k) const {
        return m < n ? conj(svd.v[k][i]) : svd.tile[k][i];
    }
    BSV_INLINE T right(int j, int k) const {
        return m < n ? conj(svd.tile[k][j]) : svd.v[k][j];
    }

    BSV_INLINE void measure() {
        Real least = largest, norm2 = 0;
        for (int k = 0; k < min(m, n); k++) {
            rank += svd.norms[k] > cutoff;
            least = svd.norms[k] > cutoff ? min(least, svd.norms[k]) : least;
            norm2 += abs2(svd.norms[k]);
        }
        condition = rank > 0 ? largest / least : 1;
        norm = sqrt(norm2);
    }

    // Sets x = V S⁻¹ Uᴴ b.
    BSV_INLINE void solve(const Vector &b, Vector &x) const {
#pragma unroll
        for (int j = 0; j < L::size; j++)
            x[j] = make<T>(0);
#pragma unroll 1
        for (int k = 0; k < min(m, n); k++) {
            T along = make<T>(0);
#pragma unroll
            for (int i = 0; i < L::size; i++)
                along = mul_add(conj(left(i, k)), b[i], along);
            along = svd.norms[k] > cutoff ? along * (1 / svd.norms[k]) : make<T>(0);
#pragma unroll
            for (int j = 0; j < L::size; j++)
                x[j] = mul_add(right(j, k), along, x[j]);
        }
    }

    // Replaces b by the entries of b − A x in some order, and returns ‖Aᴴ(b − A x)‖. A row takes
    // the first entry of b and appends its misfit, so that no index into the registers varies.
    BSV_INLINE double gradient_norm(const Vector &x, Vector &b) const {
        Vector gradient = {}, row;
#pragma unroll 1
        for (int i = 0; i < m; i++) {
            T misfit = b[0];
            load_row(i, row);
#pragma unroll
            for (int j = 0; j < L::size; j++)
                misfit = mul_add(-row[j], x[j], misfit);
#pragma unroll
            for (int j = 0; j < L::size; j++) {
                gradient[j] = mul_add(conj(row[j]), misfit, gradient[j]);
                b[j] = j + 1 < L::size ? b[(j + 1) % L::size] : misfit;
            }
        }
        return length_of(gradient);
    }

    // Sets x for the stored `b`, which it destroys. Returns the residual, or infinity if single
    // precision may have lost 1% of x.
    BSV_INLINE double fit(Vector &b, Vector &x, bool checks) const {
        const double given = length_of(b);
#pragma unroll
        for (int i = 0; i < L::size; i++)
            b[i] = b[i] * scale;
        solve(b, x);
        const double scaled = length_of(b), size = length_of(x), error = gradient_norm(x, b);
        const double misfit_share =
            rank < m ? bsv_misfit_share(length_of(b), norm / sqrt(double(min(m, n))), size) : 0;
        if (!isfinite(size) ||
            (!IS_DOUBLE<Real> && bsv_single_fit_needs_retry(condition, misfit_share)))
            return INFINITY;
        return checks ? worse(relative(error, norm * (norm * size + scaled)),
                              underflow_error<Real>(given, scaled))
                      : 0;
    }

    // Whether equilibration may lift a dropped singular value above the cut-off: see
    // core/retry_limits.h. The whole warp must call it.
    BSV_INLINE bool may_have_dropped_too_much() const {
        // This lane's values are those of its slots. Their vectors are weighted by R and C if the
        // value is dropped, and otherwise by R⁻¹ and C⁻¹.
        const auto value = [&](int r) { return svd.norms[min(L::row(r), min(m, n) - 1)]; };
        const auto weighted = [&](int r, T entry, Real size) {
            return size == 0 ? 0 : abs2(entry * (value(r) <= cutoff ? inverse(size) : size));
        };
        Real column_sizes[L::size] = {}, left2[L::rows] = {}, of_largest = 0, of_dropped = 0;
#pragma unroll 1
        for (int i = 0; i < m; i++) {
            Vector row;
            Real size = 0;
            load_row(i, row);
#pragma unroll
            for (int j = 0; j < L::size; j++)
                size = max(size, rough_size(row[j]));
#pragma unroll
            for (int j = 0; j < L::size; j++)
                column_sizes[j] =
                    max(column_sizes[j], size == 0 ? 0 : rough_size(row[j]) * inverse(size));
#pragma unroll
            for (int r = 0; r < L::rows; r++)
                left2[r] += weighted(r, left(i, L::row(r)), size);
        }
#pragma unroll
        for (int r = 0; r < L::rows; r++) {
            Real right2 = 0;
#pragma unroll
            for (int j = 0; j < L::size; j++)
                right2 += weighted(r, right(j, L::row(r)), column_sizes[j]);
            const Real weight = L::row(r) < min(m, n) ? sqrt(left2[r] * right2) : 0;
            of_dropped = max(of_dropped, value(r) <= cutoff ? value(r) * weight : 0);
            of_largest = max(of_largest, value(r) == largest ? weight : 0);
        }
        return group_reduce<L::lanes>(of_dropped, Max()) *
                   group_reduce<L::lanes>(of_largest, Max()) >
               BSV_DROPPED_VALUE_MARGIN * cutoff;
    }

    // Whether the rank or the condition may come only from the units of the rows or columns. The
    // whole warp must call it.
    BSV_INLINE bool has_unclear_rank(bool scales_for_rank) const {
        const bool drops = rank > 0 && rank < min(m, n),
                   drops_by_default = drops && scales_for_rank;
        // Jacobi takes negligible values as zero, although a cut-off below them should keep them.
        int is_unclear = drops && cutoff < Limits<Real>::negligible;
        if (condition > bsv_harmless_fit_condition(IS_DOUBLE<Real>) || drops_by_default)
            for (int line = L::lane(); line < m + n; line += L::lanes)
                is_unclear |=
                    is_light_line(stored, m, n, line, top_exponent(scale) - BSV_UNEVEN_BITS);
        if (__any_sync(ALL_LANES, drops_by_default))
            is_unclear |= may_have_dropped_too_much() && drops_by_default;
        return group_reduce<L::lanes>(is_unclear, Max());
    }
};

template <class L>
__global__ void __launch_bounds__(SvdPlace<L>::threads)
    fit_by_jacobi(const __grid_constant__ bsv_fused_lstsq batch, TileMap input) {
    using T = typename L::T;
    using Real = typename L::Real;
    const SvdPlace<L> place(batch.x.count);
    if (place.warp_items == 0)
        return;
    SvdStorage<L> &svd = place.storage();
    const int64_t item = min(place.item(), batch.x.count - 1);
    const int m = batch.a.rows, n = batch.a.columns;
    load_tiles(place, input, batch.a.data, false, batch.a.count == 1);
    const Scale<Real> scale = start_svd(svd);
    const bool has_converged = cycle_until_orthogonal<L>(svd.tile, &svd.v, min(m, n));
    const Real largest = normalize<L>(svd.tile, min(m, n), svd.norms);
    // A zero matrix would take the largest scale, and so overflow b.
    SmallFit<L> fit = {
        svd,     matrix_of<const T>(batch.a, item), m, n, largest > 0 ? scale.factor : 1,
        largest, Real(batch.rcond) * largest};
    fit.measure();

    const Stored<const T> stored_b = matrix_of<const T>(batch.b, item);
    const Stored<T> stored_x = matrix_of<T>(batch.x, item);
    const int rhs_count = place.in_batch() ? batch.x.columns : 0;
    int b_bits = 0;
    double residual = 0;
#pragma unroll 1
    for (int rhs = L::lane(); rhs < rhs_count; rhs += L::lanes) {
        T b[L::size], x[L::size];
#pragma unroll
        for (int i = 0; i < L::size; i++) {
            b[i] = i < m ? stored_b(i, rhs) : make<T>(0);
            b_bits = max(b_bits, magnitude_bits(b[i]));
        }
        residual = worse(residual, fit.fit(b, x, batch.outcomes.residual));
#pragma unroll
        for (int j = 0; j < L::size; j++)
            if (j < n)
                stored_x(j, rhs) = x[j];
    }
    residual = group_reduce<L::lanes>(residual, Worst());
    int status = has_converged ? BSV_OK : BSV_NO_CONVERGENCE;
    if (fit.has_unclear_rank(batch.scales_for_rank) ||
        !(float(residual) <= batch.outcomes.tolerance))
        status = BSV_INACCURATE;
    if (!Scale<Real>(group_reduce<L::lanes>(b_bits, Max())).finite || !scale.finite)
        status = BSV_NONFINITE;
    for (int rhs = L::lane(); status != BSV_OK && rhs < rhs_count; rhs += L::lanes)
        for (int j = 0; j < n; j++)
            stored_x(j, rhs) = not_a_number<T>();
    if (!place.in_batch() || L::lane() != 0)
        return;
    batch.rank[item] = status == BSV_OK ? fit.rank : -1;
    batch.outcomes.status[item] = status;
    if (batch.outcomes.residual)
        record_residual(batch.outcomes, item, residual);
}

// Decomposes the packed matrices whose rank is not proved to be full.
template <class L>
__global__ void __launch_bounds__(SvdPlace<L>::threads)
    decompose_deficient(const __grid_constant__ bsv_staged_lstsq batch, TileMap of_u,
                        TileMap of_v) {
    const SvdPlace<L> place(batch.a.matrices.count);
    const bool is_needed = place.in_batch() && !batch.has_full_rank[place.item()];
    if (!__any_sync(ALL_LANES, is_needed))
        return;
    SvdStorage<L> &svd = place.storage();
    const int columns = batch.a.matrices.columns;
    load_tiles(place, of_u, batch.a.matrices.data);
    const auto back = start_svd(svd).inverse;
    const bool has_converged = cycle_until_orthogonal<L>(svd.tile, &svd.v, columns, is_needed);
    normalize<L>(svd.tile, columns, svd.norms);
    store_tiles(place, of_u, batch.svd.u.data);
    __syncwarp();
    for (int j = L::lane(); is_needed && j < columns; j += L::lanes) {
        static_cast<typename L::Real *>(batch.svd.values)[place.item() * columns + j] =
            svd.norms[j] * back;
        for (int i = 0; i < columns; i++)
            svd.tile[j][i] = svd.v[j][i];
    }
    store_tiles(place, of_v, batch.svd.v.data);
    if (is_needed && L::lane() == 0)
        batch.a.info[place.item()] = !has_converged;
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_jacobi_lstsq(const bsv_fused_lstsq *batch, cudaStream_t stream) {
    const bsv_matrices &a = batch->a;
    const int rows = std::max(a.rows, a.columns), columns = std::min(a.rows, a.columns);
    return with_type(a.type, [&](auto zero) {
        return with_layout<decltype(zero), Tier<4, 2, 2, 2, 2>,
                           Tier<BSV_JACOBI_FIT_MAX_SIZE, 4, 4, 4, 4>>(rows, [&](auto layout) {
            using L = decltype(layout);
            return launch(fit_by_jacobi<L>, SvdPlace<L>::blocks(batch->x.count),
                          SvdPlace<L>::threads, stream, *batch,
                          TileMap(columns, rows, a.row_major != (a.rows < a.columns)));
        });
    });
}

cudaError_t bsv_launch_small_svd(const bsv_staged_lstsq *batch, cudaStream_t stream) {
    const bsv_matrices &w = batch->a.matrices;
    return with_type(w.type, [&](auto zero) {
        return with_layout<decltype(zero), Tier<16, 8, 8, 8, 8>, Tier<32, 32, 32, 32, 32>>(
            w.rows, [&](auto layout) {
                using L = decltype(layout);
                return launch(decompose_deficient<L>, SvdPlace<L>::blocks(w.count),
                              SvdPlace<L>::threads, stream, *batch,
                              TileMap(w.columns, w.rows, false),
                              TileMap(w.columns, w.columns, false));
            });
    });
}
