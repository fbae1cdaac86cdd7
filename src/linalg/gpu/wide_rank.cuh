// The rank of a matrix, for the retries on the GPU. It is given only if it is clear whatever the
// units of the rows and columns. Any other item is left to the CPU, which tries several scalings
// (linalg/wide/rank.h). A thread block serves one matrix.
#pragma once

#include "linalg/gpu/wide_svd.cuh"

namespace bsv {

template <class T>
struct WideRank {
    using W = Wide<T>;
    static constexpr bool IS_SINGLE = !IS_DOUBLE<RealOf<T>>;
    // The largest condition, with the columns scaled, at which no value is near the default
    // cut-off.
    static constexpr double CLEAR_CONDITION = 0.5 / BSV_CLEAR_SINGULAR_VALUE;
    const bsv_crew_batch &batch;
    WideSvd<T> svd;
    double cutoff = 0; // the singular values up to this count as zero

    BSV_HOST_AND_DEVICE WideRank(const bsv_crew_batch &batch, Scratch &scratch)
        : batch(batch), svd(batch, scratch) {}

    // Returns an upper bound on the condition of W C, where C takes each column to length 1. It is
    // infinite or NaN if a value is zero.
    BSV_INLINE double scaled_condition() const {
        const int count = svd.columns;
        return sqrt(count * reduce_indices(count, Sum(), [&](int j) {
                        double length2 = 0, inverse2 = 0;
                        for (int k = 0; k < count; k++) {
                            length2 += abs2(svd.v()[k][j] * svd.values[k]);
                            inverse2 += abs2(svd.v()[k][j] * (1 / svd.values[k]));
                        }
                        return length2 * inverse2;
                    }));
    }

    // Sets each column's size to its largest entry after the rows have been equilibrated.
    BSV_INLINE void measure_equilibrated(int64_t item) const {
        for_each_line(0, svd.columns, [&](Line line) {
            const double size = line.reduce(0, svd.rows, Max(), [&](int i) {
                return relative(largest_part(svd.w(item, i, line.index)), svd.row_sizes[i]);
            });
            if (line.leads())
                svd.column_sizes[line.index] = size;
        });
        __syncthreads();
    }

    // Whether the values that are cut off come from rounding and not from units. They must also be
    // below the cut-off after equilibration, and each of their vectors must satisfy |W v| ≤
    // rcond·|W| |v|, which no scaling changes.
    BSV_INLINE bool drops_only_noise(int64_t item, int kept) const {
        const double rcond = batch.options.rcond;
        measure_equilibrated(item);
        double dropped2 = 0, norm2 = 0;
        bool has_signal = false;
        for_each_entry(svd.rows, svd.columns, [&](int i, int j) {
            W dropped = make<W>(0);
            double bound = 0;
            for (int k = 0; k < svd.columns; k++) {
                if (svd.values[k] <= cutoff)
                    dropped = mul_add(svd.u()[k][i] * svd.values[k], conj(svd.v()[k][j]), dropped);
                bound += rough_size(svd.w(item, i, k) * svd.v()[j][k]);
            }
            const double size = svd.row_sizes[i] * svd.column_sizes[j];
            dropped2 += relative(abs2(dropped), size * size);
            norm2 += relative(abs2(svd.w(item, i, j)), size * size);
            has_signal |= svd.values[j] <= cutoff &&
                          !(largest_part(svd.u()[j][i]) * svd.values[j] <= rcond * bound);
        });
        dropped2 = block_reduce(dropped2, Sum());
        norm2 = block_reduce(norm2, Sum());
        return !__syncthreads_or(has_signal) && dropped2 * kept <= rcond * rcond * norm2;
    }

    // Decomposes the item's matrix, sets `cutoff`, and returns the rank or −1.
    BSV_INLINE int find_rank(int64_t item) {
        const int count = svd.columns;
        if (!svd.load(item, svd.m < svd.n))
            return -1;
        const bool may_be_noise = svd.least_column < 64 * DBL_EPSILON * svd.rows;
        if (may_be_noise || !svd.decompose(true))
            return -1;
        const double largest = reduce_indices(count, Max(), [&](int k) { return svd.values[k]; });
        cutoff = batch.options.rcond * largest;
        const int kept =
            reduce_indices(count, Sum(), [&](int k) { return int(svd.values[k] > cutoff); });

        // Heavy rows cost digits that only the CPU's sorted QR would keep. Single precision does
        // not need those.
        constexpr double EVEN = 1.0 / (1 << BSV_UNEVEN_BITS);
        const double harmless = bsv_harmless_fit_condition(true);
        if ((kept == count || batch.options.scales_for_rank) &&
            scaled_condition() <=
                (IS_SINGLE || svd.least_row >= EVEN ? CLEAR_CONDITION : harmless * count)) {
            cutoff = 0;
            return count;
        }
        const double condition = reduce_indices(count, Max(), [&](int k) {
            return svd.values[k] > cutoff ? largest / svd.values[k] : 1;
        });
        if (condition > (IS_SINGLE ? 4 * harmless : harmless))
            return -1;
        return !batch.options.scales_for_rank || drops_only_noise(item, kept) ? kept : -1;
    }
};

// Returns the lines that a thread block should work on at once.
inline int lines_for_rank(const bsv_matrices &a) {
    return std::max(std::min(a.rows, a.columns) / 2, std::max(a.rows, a.columns) / 64);
}

} // namespace bsv
