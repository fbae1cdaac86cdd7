// The method `fused` of lstsq, for tall fits with few unknowns in single precision. It solves the
// normal equations in double precision, with D the diagonal that takes each column to length 1:
//
//     D AᴴA D = L Lᴴ,    x = D L⁻ᴴ L⁻¹ D Aᴴ b.
//
// They square the condition number (Golub and Van Loan, Matrix Computations, 4th edition, 2013,
// section 5.3). But double precision has more than twice the digits of the data, so up to the limit
// below x is more accurate than QR in single precision would make it. Any other item is retried.
//
// The threads of an item divide its rows, and each then has all of L in its registers.
#include "cuda/device/retry.cuh"
#include "ops/lstsq/kernels.h"

namespace bsv {

// The limit on ‖A D‖ ‖(A D)⁺‖, at which the error of x is about the eps of single precision.
constexpr double MOST_FIT_CONDITION = 0x1p14;

// Only the retry may decide whether a shorter column is noise.
constexpr double LEAST_COLUMN_SHARE = 0x1p-28;

// The size of a thread block whose items have THREADS each.
template <int THREADS>
constexpr int FIT_BLOCK_THREADS = THREADS <= WARP ? 2 * WARP : THREADS;

// The THREADS that serve one item of at most N unknowns: a group of lanes, or the thread block.
template <class T, int N, int THREADS>
struct Fit {
    using W = Wide<T>;
    Stored<const T> a;
    int m, n;
    W lower[N][N];     // AᴴA, then L, and then L⁻¹
    double balance[N]; // D, with 0 for a column of zeros
    double norm2 = 0;  // ‖A‖²

    static BSV_INLINE double total(double value) {
        if constexpr (THREADS <= WARP)
            return group_reduce<THREADS>(value, Sum());
        else
            return block_reduce(value, Sum());
    }
    static BSV_INLINE Complex<double> total(Complex<double> value) {
        return {total(value.re), total(value.im)};
    }

    // Calls visit(i, row) for this thread's rows, which are padded with zeros.
    template <class Visit>
    BSV_INLINE void for_each_row(Visit visit) const {
#pragma unroll 2
        for (int i = int(threadIdx.x % THREADS); i < m; i += THREADS) {
            W row[N];
#pragma unroll
            for (int j = 0; j < N; j++)
                row[j] = convert<W>(j < n ? a(i, j) : make<T>(0));
            visit(i, row);
        }
    }

    // Sets D AᴴA D, with 1 on the diagonal, and returns how many columns are not zero.
    BSV_INLINE int multiply() {
#pragma unroll
        for (int i = 0; i < N; i++)
#pragma unroll
            for (int j = 0; j <= i; j++)
                lower[i][j] = make<W>(0);
        for_each_row([&](int, const W(&row)[N]) {
#pragma unroll
            for (int i = 0; i < N; i++) {
#pragma unroll
                for (int j = 0; j < i; j++)
                    lower[i][j] = mul_add(conj(row[i]), row[j], lower[i][j]);
                lower[i][i] = make<W>(dot_add(row[i], row[i], real(lower[i][i])));
            }
        });
        int rank = 0;
#pragma unroll
        for (int i = 0; i < N; i++) {
            const double length2 = total(real(lower[i][i]));
            norm2 += length2;
            rank += length2 > 0;
            balance[i] = length2 > 0 ? inverse_sqrt(length2) : 0;
            lower[i][i] = make<W>(1);
#pragma unroll
            for (int j = 0; j < i; j++)
                lower[i][j] = total(lower[i][j]) * (balance[i] * balance[j]);
        }
        return rank;
    }

    // Overwrites the matrix with L⁻¹, which is NaN if the matrix is not positive definite.
    BSV_INLINE void factor_and_invert() {
#pragma unroll
        for (int k = 0; k < N; k++) {
            const double normalizer = inverse_sqrt(real(lower[k][k]));
            lower[k][k] = make<W>(normalizer);
#pragma unroll
            for (int i = k + 1; i < N; i++) {
                lower[i][k] = lower[i][k] * normalizer;
#pragma unroll
                for (int j = k + 1; j <= i; j++)
                    lower[i][j] = mul_add(-lower[i][k], conj(lower[j][k]), lower[i][j]);
            }
        }
#pragma unroll
        for (int j = 0; j < N; j++)
#pragma unroll
            for (int i = j + 1; i < N; i++) {
                W sum = make<W>(0);
#pragma unroll
                for (int k = j; k < i; k++)
                    sum = mul_add(lower[i][k], lower[k][j], sum);
                lower[i][j] = sum * -real(lower[i][i]);
            }
    }

    // Whether L⁻¹ proves that the columns which are not zero have full rank, and can be solved for.
    BSV_INLINE bool is_clear(const bsv_fused_lstsq &batch) const {
        double scaled2 = 0, plain2 = 0, largest_balance = 0; // ‖(A D)⁺‖² and ‖A⁺‖²
#pragma unroll
        for (int j = 0; j < N; j++) {
            double column2 = 0;
#pragma unroll
            for (int i = j; i < N; i++)
                column2 += abs2(lower[i][j]);
            scaled2 += column2;
            plain2 += column2 * abs2(balance[j]);
            largest_balance = max(largest_balance, balance[j]);
        }
        return n * scaled2 <= abs2(MOST_FIT_CONDITION) &&
               norm2 * abs2(largest_balance * LEAST_COLUMN_SHARE) <= 1 &&
               (batch.scales_for_rank || norm2 * plain2 * abs2(batch.rcond) < 0.5);
    }

    // Sets `gradient` to Aᴴ times the vector entry(i, row).
    template <class Entry>
    BSV_INLINE void apply_adjoint(Entry entry, W (&gradient)[N]) const {
#pragma unroll
        for (int j = 0; j < N; j++)
            gradient[j] = make<W>(0);
        for_each_row([&](int i, const W(&row)[N]) {
            const W own = entry(i, row);
#pragma unroll
            for (int j = 0; j < N; j++)
                gradient[j] = mul_add(conj(row[j]), own, gradient[j]);
        });
#pragma unroll
        for (int j = 0; j < N; j++)
            gradient[j] = total(gradient[j]);
    }

    // Overwrites Aᴴ b with x, rounded as it will be stored. Returns ‖x‖².
    BSV_INLINE double solve(W (&x)[N]) const {
#pragma unroll
        for (int i = N - 1; i >= 0; i--) {
            W sum = make<W>(0);
#pragma unroll
            for (int j = 0; j <= i; j++)
                sum = mul_add(lower[i][j], x[j] * balance[j], sum);
            x[i] = sum;
        }
        double size2 = 0;
#pragma unroll
        for (int j = 0; j < N; j++) {
            W sum = make<W>(0);
#pragma unroll
            for (int i = j; i < N; i++)
                sum = mul_add(conj(lower[i][j]), x[i], sum);
            x[j] = convert<W>(convert<T>(sum * balance[j] + make<W>(0)));
            size2 += abs2(x[j]);
        }
        return size2;
    }

    // Returns ‖Aᴴ(b − A x)‖.
    BSV_INLINE double gradient_norm(Stored<const T> b, int rhs, const W (&x)[N]) const {
        W gradient[N];
        apply_adjoint(
            [&](int i, const W(&row)[N]) {
                W misfit = convert<W>(b(i, rhs));
#pragma unroll
                for (int j = 0; j < N; j++)
                    misfit = mul_add(-row[j], x[j], misfit);
                return misfit;
            },
            gradient);
        double sum = 0;
#pragma unroll
        for (int j = 0; j < N; j++)
            sum += abs2(gradient[j]);
        return sqrt(sum);
    }
};

// Squares of single-precision numbers neither overflow nor underflow in double precision, so
// nothing is scaled, and a sum of squares is finite only if its terms are.
template <class T, int N, int THREADS>
__global__ void __launch_bounds__(FIT_BLOCK_THREADS<THREADS>)
    fit_items(const __grid_constant__ bsv_fused_lstsq batch) {
    using W = Wide<T>;
    const int64_t own = (int64_t(blockIdx.x) * FIT_BLOCK_THREADS<THREADS> + threadIdx.x) / THREADS;
    const int64_t item = min(own, batch.x.count - 1);
    const bool leads = own == item && threadIdx.x % THREADS == 0;
    const Stored<const T> b = matrix_of<const T>(batch.b, item);
    const Stored<T> stored = matrix_of<T>(batch.x, item);
    Fit<T, N, THREADS> fit = {
        matrix_of<const T>(batch.a, item), batch.a.rows, batch.a.columns, {}, {}};
    const int rank = fit.multiply();
    fit.factor_and_invert();
    bool is_finite = isfinite(fit.norm2), is_solved = fit.is_clear(batch);
    double residual = 0;
#pragma unroll 1
    for (int rhs = 0; rhs < batch.x.columns; rhs++) {
        W x[N];
        double given2 = 0;
        fit.apply_adjoint(
            [&](int i, const W(&)[N]) {
                given2 += abs2(convert<W>(b(i, rhs)));
                return convert<W>(b(i, rhs));
            },
            x);
        const double given = sqrt(fit.total(given2)), size = sqrt(fit.solve(x)),
                     norm = sqrt(fit.norm2);
        is_finite &= isfinite(given);
        is_solved &= isfinite(size);
#pragma unroll
        for (int j = 0; j < N; j++)
            if (leads && j < fit.n)
                stored(j, rhs) = convert<T>(x[j]);
        if (batch.outcomes.residual)
            residual = worse(residual,
                             relative(fit.gradient_norm(b, rhs, x), norm * (norm * size + given)));
    }
    if (!leads)
        return;
    for (int rhs = 0; !is_finite && rhs < batch.x.columns; rhs++)
        for (int j = 0; j < fit.n; j++)
            stored(j, rhs) = not_a_number<T>();
    batch.rank[item] = is_finite ? rank : -1;
    batch.outcomes.status[item] = is_finite ? (is_solved ? BSV_OK : BSV_INACCURATE) : BSV_NONFINITE;
    if (batch.outcomes.residual)
        record_residual(batch.outcomes, item, residual);
}

template <class T, int N, int THREADS>
cudaError_t launch_fits(const bsv_fused_lstsq &batch, cudaStream_t stream) {
    constexpr int ITEMS = FIT_BLOCK_THREADS<THREADS> / THREADS;
    return launch(fit_items<T, N, THREADS>, (batch.x.count + ITEMS - 1) / ITEMS,
                  FIT_BLOCK_THREADS<THREADS>, stream, batch);
}

// The number of threads depends on the item's shape alone, and so do its bits.
template <class T, int N>
cudaError_t launch_by_rows(const bsv_fused_lstsq &batch, cudaStream_t stream) {
    return batch.a.rows <= 512 ? launch_fits<T, N, 8>(batch, stream)
                               : launch_fits<T, N, 256>(batch, stream);
}

template <class T>
cudaError_t launch_by_columns(const bsv_fused_lstsq &batch, cudaStream_t stream) {
    if (batch.a.columns <= 3)
        return launch_by_rows<T, 3>(batch, stream);
    return batch.a.columns <= 6 ? launch_by_rows<T, 6>(batch, stream)
                                : launch_by_rows<T, BSV_FUSED_MOST_UNKNOWNS>(batch, stream);
}

} // namespace bsv

cudaError_t bsv_launch_fused_lstsq(const bsv_fused_lstsq *batch, cudaStream_t stream) {
    using namespace bsv;
    return batch->a.type == BSV_FLOAT32 ? launch_by_columns<float>(*batch, stream)
                                        : launch_by_columns<Complex<float>>(*batch, stream);
}
