// How a retry on the GPU scales and factors a square matrix in double precision, and judges its
// condition. With R and C diagonal matrices of powers of two, and P the row swaps,
//
//     P R A C = L U,    rcond = 1 / (‖R A C‖₁ ‖(R A C)⁻¹‖₁).
//
// It follows linalg/wide/system.h, but tries only one scaling, and has no QR for pivots that grow.
// An item for which those could change the outcome is left to the CPU.
//
// A thread block serves one matrix. After the factorization, it works on several vectors at a time,
// each of which is a line of cuda/device/block.cuh.
#pragma once

#include "cuda/device/retry.cuh"
#include "linalg/gpu/singular.cuh"

namespace bsv {

// Scales and right-hand sides within this factor of 1 leave room for all products. A matrix with
// others is left to the CPU.
constexpr double WIDE_RANGE = 0x1p250;

BSV_INLINE bool is_in_wide_range(double size) {
    return size <= WIDE_RANGE && size >= 1 / WIDE_RANGE;
}

// Returns the number of lines in the thread block that retries an n × n system.
BSV_HOST_AND_DEVICE int lines_of_retry(int n) {
    constexpr int OF_WARP = WARP / LINE_LANES, MOST = MOST_BLOCK_THREADS / LINE_LANES;
    const int lines = (n + 2 * OF_WARP - 1) / (2 * OF_WARP) * OF_WARP;
    return lines < MOST ? lines : MOST;
}

template <class T>
struct WideSystem {
    using W = Wide<T>;
    const bsv_crew_batch &batch;
    bsv_assumption assume;
    int n, pitch;
    int width; // the most vectors that are worked on at a time
    double *row_scale, *column_scale;
    int *origin; // the row of A that P has moved to each place
    W *inverse_pivots, *factors, *vectors, *matrix;

    // What `assess` has found.
    int status = BSV_PENDING;
    double rcond = 0;
    bool is_uneven = false; // another scaling might give a far better rcond
    bool is_odd = false;    // P has an odd number of swaps

    BSV_HOST_AND_DEVICE WideSystem(const bsv_crew_batch &batch, bsv_assumption assume,
                                   Scratch &scratch)
        : batch(batch), assume(assume), n(batch.a.matrices.rows), pitch(n | 1),
          width(lines_of_retry(n)), row_scale(scratch.take<double>(n)),
          column_scale(scratch.take<double>(n)), origin(scratch.take<int>(n)),
          inverse_pivots(scratch.take<W>(n)), factors(scratch.take<W>(int64_t(pitch) * n)),
          vectors(take_vectors(scratch)), matrix(scratch.take<W>(int64_t(pitch) * n)) {}

    // Returns room for `width` vectors.
    BSV_HOST_AND_DEVICE W *take_vectors(Scratch &scratch) const {
        return scratch.take<W>(int64_t(pitch_for_lines(n)) * width);
    }

    // Entries of R A C, and of L and U.
    BSV_INLINE W &a(int i, int j) const { return matrix[i + j * pitch]; }
    BSV_INLINE W &lu(int i, int j) const { return factors[i + j * pitch]; }

    // Returns vector k of those in `room`.
    BSV_INLINE W *vector(W *room, int k) const { return room + int64_t(k) * pitch_for_lines(n); }

    // Returns a vector that only this thread's line uses.
    BSV_INLINE W *own_vector() const { return vector(vectors, int(threadIdx.x / LINE_LANES)); }

    // Loads R A C. Returns BSV_OK, BSV_SINGULAR for a row or column of zeros, or BSV_INACCURATE.
    BSV_INLINE int load(int64_t item) const {
        const Source<T> source(batch.a, item);
        const bool is_spd = assume == BSV_ASSUME_SPD;
        for_each_entry(n, n, [&](int i, int j) { a(i, j) = convert<W>(source(i, j)); });
        __syncthreads();
        bool has_zero_line = false, is_extreme = false;
        for_each_index(n, [&](int i) {
            double size = 0;
            for (int j = 0; j < n; j++)
                size = worse(size, largest_part(a(i, j)));
            has_zero_line |= size == 0 || (is_spd && real(a(i, i)) <= 0);
            row_scale[i] = is_spd ? root_scale(real(a(i, i))) : unit_scale(size);
            is_extreme |= !is_in_wide_range(size) || !is_in_wide_range(row_scale[i]);
        });
        __syncthreads();
        for_each_index(n, [&](int j) {
            double size = 0, stored_size = 0;
            for (int i = 0; i < n; i++) {
                stored_size = max(stored_size, largest_part(a(i, j)));
                size = max(size, largest_part(a(i, j)) * row_scale[i]);
            }
            has_zero_line |= stored_size == 0;
            column_scale[j] = is_spd ? row_scale[j] : unit_scale(size);
            is_extreme |= !is_in_wide_range(column_scale[j]);
            for (int i = 0; i < n; i++)
                lu(i, j) = a(i, j) = a(i, j) * (row_scale[i] * column_scale[j]);
            origin[j] = j;
        });
        if (__syncthreads_or(has_zero_line))
            return BSV_SINGULAR;
        return __syncthreads_or(is_extreme) ? BSV_INACCURATE : BSV_OK;
    }

    // Returns the row, from k on, with the largest entry in column k. Each warp finds it by itself.
    BSV_INLINE int pivot_row(int k) const {
        double best = -1;
        int row = k;
        for (int i = k + int(threadIdx.x % WARP); i < n; i += WARP)
            if (rough_size(lu(i, k)) > best) {
                best = rough_size(lu(i, k));
                row = i;
            }
        return group_reduce<WARP>(best == group_reduce<WARP>(best, Max()) ? row : n - 1, Min());
    }

    BSV_INLINE void swap_rows(int k, int row) {
        is_odd = !is_odd;
        for_each_index(n, [&](int j) {
            const W held = lu(k, j);
            lu(k, j) = lu(row, j);
            lu(row, j) = held;
        });
        if (threadIdx.x == 0) {
            const int held = origin[k];
            origin[k] = origin[row];
            origin[row] = held;
        }
        __syncthreads();
    }

    // Returns n, or the first step whose pivot is zero. For a positive definite matrix it takes U
    // from L, and a negative pivot ends it too.
    BSV_INLINE int factor() {
        is_odd = false;
        for (int k = 0; k < n; k++) {
            const int row = assume == BSV_ASSUME_GENERAL ? pivot_row(k) : k;
            const W pivot = assume == BSV_ASSUME_SPD ? make<W>(real(lu(k, k))) : lu(row, k);
            __syncthreads();
            if (largest_part(pivot) == 0 || (assume == BSV_ASSUME_SPD && real(pivot) < 0))
                return k;
            if (row != k)
                swap_rows(k, row);
            const W inverse_pivot = reciprocal(pivot);
            if (threadIdx.x == 0)
                inverse_pivots[k] = inverse_pivot;
            for_each_index(n - k - 1, [&](int below) {
                W &entry = lu(k + 1 + below, k);
                if (assume == BSV_ASSUME_SPD)
                    lu(k, k + 1 + below) = conj(entry);
                // Equal rows must cancel exactly.
                entry = largest_part(entry - pivot) == 0 ? make<W>(1) : entry * inverse_pivot;
            });
            __syncthreads();
            if (k + 1 < n)
                for_each_entry(n - k - 1, n - k - 1, [&](int below, int beyond) {
                    const int i = k + 1 + below, j = k + 1 + beyond;
                    lu(i, j) = mul_add(-lu(i, k), lu(k, j), lu(i, j));
                });
            __syncthreads();
        }
        return n;
    }

    // Overwrites the first `count` entries of the line's x with U⁻¹ times them, for that much of U.
    BSV_INLINE void back_substitute(Line line, int count, W *x) const {
        __syncwarp();
        for (int i = warp_max(count) - 1; i >= 0; i--) {
            const W known =
                line.reduce(i + 1, count, Sum(), [&](int j) { return lu(i, j) * x[j]; });
            if (line.leads() && i < count)
                x[i] = (x[i] - known) * inverse_pivots[i];
            __syncwarp();
        }
    }

    // Overwrites the line's x with (L U)⁻¹ x. For (R A C)⁻¹ c, entry i of x must be c[origin[i]].
    BSV_INLINE void substitute(Line line, W *x) const {
        for (int i = 1; i < n; i++) {
            __syncwarp();
            const W known = line.reduce(0, i, Sum(), [&](int j) { return lu(i, j) * x[j]; });
            if (line.leads())
                x[i] = x[i] - known;
        }
        back_substitute(line, n, x);
    }

    // Sets each of the first `count` vectors in `room` to (R A C)⁻¹ c, where c(i, k) is entry i for
    // vector k. It ends with a barrier.
    template <class Entry>
    BSV_INLINE void solve(int count, Entry c, W *room) const {
        for_each_entry(n, count, [&](int i, int k) { vector(room, k)[i] = c(origin[i], k); });
        __syncthreads();
        for_each_line(0, count, [&](Line line) { substitute(line, vector(room, line.index)); });
        __syncthreads();
    }

    // Returns ‖(R A C)⁻¹‖₁.
    BSV_INLINE double inverse_norm() const {
        double norm = 0;
        for_each_line(0, n, [&](Line line) {
            W *x = own_vector();
            line.share(0, n, [&](int i) { x[i] = make<W>(i == line.index ? 1 : 0); });
            substitute(line, x);
            norm = worse(norm, line.reduce(0, n, Sum(), [&](int i) { return magnitude(x[i]); }));
        });
        return block_reduce(norm, Worst());
    }

    // Whether some column, up to `last`, is so near a combination x of those before it that |A x| ≤
    // δ |A| |x|. A change of δ in each entry then makes A singular (Oettli and Prager, Numerische
    // Mathematik, 1964), and so no scaling can raise rcond above δ.
    BSV_INLINE bool is_singular_in_any_scaling(int last, double delta) const {
        bool is_so = false;
        for_each_line(0, min(last + 1, n), [&](Line line) {
            const int k = line.index;
            W *x = own_vector();
            __syncwarp();
            line.share(0, k + 1, [&](int i) { x[i] = i < k ? -lu(i, k) : make<W>(1); });
            back_substitute(line, k, x);
            const int has_misfit = line.reduce(0, n, Max(), [&](int i) {
                W sum = make<W>(0);
                double bound = 0;
                for (int j = 0; j <= k; j++) {
                    sum = mul_add(a(i, j), x[j], sum);
                    bound += largest_part(a(i, j) * x[j]);
                }
                return int(!(largest_part(sum) <= delta * bound && isfinite(bound)));
            });
            is_so |= line.live && !has_misfit;
        });
        return __syncthreads_or(is_so);
    }

    BSV_INLINE bool are_uneven(const double *scales) const {
        return reduce_indices(n, Max(), [&](int k) { return scales[k]; }) *
                   reduce_indices(n, Max(), [&](int k) { return 1 / scales[k]; }) >=
               (1 << BSV_UNEVEN_BITS);
    }

    // Returns the status of the loaded matrix, and sets `rcond` and `is_uneven`.
    BSV_INLINE int factor_and_judge() {
        const double limit = batch.options.rcond;
        const int steps = factor();
        if (steps < n && assume != BSV_ASSUME_GENERAL)
            return BSV_SINGULAR;
        if (assume == BSV_ASSUME_GENERAL &&
            has_grown(n, reduce_entries(n, n, Worst(),
                                        [&](int i, int j) { return largest_part(lu(i, j)); })))
            return BSV_INACCURATE;
        const auto column_norm = [&](int j) {
            double sum = 0;
            for (int i = 0; i < n; i++)
                sum += modulus(a(i, j));
            return sum;
        };
        const double norm = reduce_indices(n, Max(), column_norm);
        rcond = steps < n ? 0 : 1 / (norm * inverse_norm());
        is_uneven = assume != BSV_ASSUME_SPD &&
                    (are_uneven(row_scale) || are_uneven(column_scale) ||
                     has_heavy_column(n, norm, reduce_indices(n, Sum(), column_norm)));
        // Near eps, rounding may hide that A is singular. A limit of 0 is held as DBL_MIN.
        if (!(rcond < limit) || (limit <= DBL_MIN && steps == n))
            return rcond >= BSV_RCOND_MARGIN * DBL_EPSILON ? BSV_OK : BSV_INACCURATE;
        // Rounding the entries moves a singular matrix by a few eps.
        const double rounding =
            8 * min(limit, max(double(Limits<RealOf<T>>::epsilon), batch.options.matrix_epsilon));
        if (is_uneven && !is_singular_in_any_scaling(
                             steps, max(max(limit, rounding), BSV_LEAST_SCALING_GAIN * rcond)))
            return BSV_INACCURATE;
        return steps < n ? BSV_SINGULAR : BSV_ILL_CONDITIONED;
    }

    // Sets the members above for an item, and stores its rcond. A matrix that all items share is
    // factored once. The factors are valid if the status is BSV_OK or BSV_ILL_CONDITIONED.
    BSV_INLINE void assess(int64_t item) {
        if (status == BSV_PENDING || batch.a.matrices.count > 1) {
            rcond = 0;
            is_uneven = false;
            status = is_clearly_hermitian<T>(batch.a, item) ? load(item) : BSV_INACCURATE;
            if (status == BSV_OK)
                status = factor_and_judge();
            if (status == BSV_SINGULAR && assume == BSV_ASSUME_SPD)
                status = BSV_NOT_POSITIVE_DEFINITE;
        }
        if (threadIdx.x == 0 && batch.outcomes.rcond)
            static_cast<RealOf<T> *>(batch.outcomes.rcond)[item] = RealOf<T>(rcond);
    }
};

} // namespace bsv
