// Takes the converged vectors of a search to its results. Each value is the Rayleigh quotient
//
//     λ = vᴴ A v / vᴴ B v,
//
// and each pair is measured as linalg/found_pairs.h says, before and after it is rounded for
// storing. The item is not yet ok, as the count comes last.
#include "linalg/gpu/phase.cuh"
#include "ops/eigh/modes.cuh"

namespace bsv {

// A sum that is as accurate as one in twice the precision: see linalg/wide/exact_sum.h. The product
// is written as an fma, so that the compiler cannot contract it with the sum.
struct ExactSum {
    double high = 0, low = 0;

    BSV_INLINE void add(double a, double b) {
        const double product = fma(a, b, 0.0), sum = high + product, taken = sum - high;
        low += (high - (sum - taken)) + (product - taken) + fma(a, b, -product);
        high = sum;
    }
};

template <class W>
struct PairMeasurer : ModeItem<W> {
    using Item = ModeItem<W>;
    using Item::Item, Item::along_row, Item::batch, Item::mass, Item::n, Item::search, Item::thetas,
        Item::vector, Item::wanted;

    BSV_INLINE bsv_found_pair *pairs() const {
        return this->template part<bsv_found_pair>(batch.pairs, batch.kept);
    }
    BSV_INLINE double ritz_value(int k) const { return search.shift + 1 / thetas()[k]; }
    // The largest size of the first `count` values, which is the μ of their residuals.
    BSV_INLINE double typical(int count) const {
        return max(fabs(ritz_value(0)), fabs(ritz_value(count - 1)));
    }

    // Writes B v to the first vector of `work`, and returns it after a barrier.
    BSV_INLINE const W *times_b(const W *v) const {
        W *product = this->work(0);
        for_each_index(n, [&](int i) {
            W sum = make<W>(0);
            along_row(i, [&](int j, int at) { sum = mul_add(this->b_entry(i, j, at), v[j], sum); });
            product[i] = sum;
        });
        __syncthreads();
        return product;
    }

    // Each row of A v nearly cancels, and the sum over the rows does not.
    BSV_INLINE double rayleigh_quotient(const W *v) const {
        const W *weighted = times_b(v);
        const Complex<double> forms = reduce_indices(n, Sum(), [&](int i) {
            ExactSum re, im;
            along_row(i, [&](int j, int at) {
                const W entry = this->a()[at];
                re.add(real(entry), real(v[j]));
                if constexpr (Scalar<W>::is_complex) {
                    re.add(-imag(entry), imag(v[j]));
                    im.add(real(entry), imag(v[j]));
                    im.add(imag(entry), real(v[j]));
                }
            });
            return Complex<double>{dot_add(v[i], make<W>(re.high + re.low, im.high + im.low), 0.0),
                                   dot_add(v[i], weighted[i], 0.0)};
        });
        return forms.re / forms.im;
    }

    __device__ __noinline__ bsv_pair_quality quality_of(double value, double size,
                                                        const W *v) const {
        double sums[BSV_PAIR_SUMS] = {};
        for_each_index(n, [&](int i) {
            bsv_pair_row row = {this->stiffness()[i], mass()[i], 0, 0, magnitude(v[i]), false};
            W misfit = make<W>(0);
            along_row(i, [&](int j, int at) {
                const W of_a = this->a()[at] * v[j], of_b = this->b_entry(i, j, at) * value * v[j];
                row.is_filled |= largest_part(this->a()[at]) > 0;
                misfit = misfit + (of_a - of_b);
                row.bound += magnitude(of_a) + magnitude(of_b);
            });
            row.misfit = magnitude(misfit);
            bsv_add_pair_row(row, size, sums);
        });
        for (double &sum : sums)
            sum = block_reduce(sum, Sum());
        return bsv_quality_of(sums);
    }

    // Sets the pairs in ascending order, and returns whether all are accurate. Each is measured
    // without the higher values, which could hide that it has lost its digits. It is a barrier.
    BSV_INLINE bool measure() const {
        for (int k = 0; k < search.found; k++) {
            const double value = rayleigh_quotient(vector(k));
            const bsv_pair_quality quality = quality_of(value, typical(k + 1), vector(k));
            if (!(quality.residual <= batch.most_residual))
                return false;
            if (threadIdx.x != 0)
                continue;
            int place = k;
            for (; place > 0 && pairs()[place - 1].value > value; place--)
                pairs()[place] = pairs()[place - 1];
            pairs()[place] = {value, value, quality.sensitivity,
                              bsv_drift_of(value, search.shift, thetas()[k]), k};
        }
        __syncthreads();
        return true;
    }

    // Sets the gap for the count. Returns whether every point of that is clear of the rounding of
    // every pair, and whether any value without digits is plainly a zero mode.
    BSV_INLINE bool find_gap() {
        const double next = ritz_value(search.found), start = bsv_start_of_gap(pairs(), wanted);
        search.gap_start = pairs()[search.found - 1].value;
        search.gap = next - search.gap_start;
        bool is_clear = start == 0 || next >= BSV_GAP_ABOVE_ZERO * start;
        for (int k = 0; k < search.found; k++) {
            const bsv_found_pair pair = pairs()[k];
            is_clear &=
                next - pair.value > 64 * DBL_EPSILON * (pair.sensitivity + typical(wanted) + 1) &&
                !(pair.value >= start && pair.value < BSV_GAP_ABOVE_ZERO * start);
        }
        return is_clear && isfinite(search.gap);
    }

    // Stores x·2^power, and returns x as it was stored. That is not finite after an overflow.
    template <class V>
    BSV_INLINE V store(const bsv_matrices &result, int i, int j, V x, int power) const {
        x = times_power_of_two(x, power);
        x = is_single(result) ? store_rounded(matrix_of<Narrow<V>>(result, this->item)(i, j), x)
                              : store_rounded(matrix_of<V>(result, this->item)(i, j), x);
        return times_power_of_two(x, -power);
    }

    // Applies the phase rule, and stores the vector in column j.
    BSV_INLINE void store_vector(W *v, int j) const {
        const bsv_phase rule = batch.options.phase;
        const double scale =
            unit_scale(reduce_indices(n, Max(), [&](int i) { return largest_part(v[i]); }));
        const double threshold =
            reduce_indices(n, Max(), [&](int i) { return abs2(v[i] * scale); }) *
            (is_single(batch.values) ? phase_threshold(rule, 1.0F) : phase_threshold(rule, 1.0));
        const int key = reduce_indices(n, Max(), [&](int i) {
            return abs2(v[i] * scale) >= threshold ? (rule == BSV_PHASE_LAST ? i : n - 1 - i) : 0;
        });
        const int pivot = rule == BSV_PHASE_LAST ? key : n - 1 - key;
        Phase<W> phase(pivot, v[pivot] * scale);
        phase.magnitude /= scale;
        __syncthreads();
        for_each_index(n, [&](int i) {
            v[i] = store(batch.eigenvectors, i, j, phase.turned(i, v[i]), search.b_power / 2);
        });
        __syncthreads();
    }

    // As skew_of in sparse/method.c.
    BSV_INLINE double skew_of(int first, int k) const {
        const W *v = vector(pairs()[k].vector), *weighted = times_b(v);
        double skew = 0;
        for_each_in_warps(k + 1 - first, [&](int j) {
            const W product = warp_dot(n, vector(pairs()[first + j].vector), weighted);
            skew = worse(skew, magnitude(product - make<W>(first + j == k ? 1 : 0)));
        });
        const double terms =
            reduce_indices(n, Sum(), [&](int i) { return mass()[i] * abs2(v[i]); });
        return block_reduce(skew, Worst()) / max(terms, 1.0);
    }

    // Returns the residual of the stored pairs.
    BSV_INLINE double store_pairs() const {
        const int first = int(batch.options.subset.start);
        double residual = 0;
        for (int k = first; k < wanted; k++) {
            W *v = vector(pairs()[k].vector);
            const double value = reduce_indices(1, Sum(), [&](int) {
                return store(batch.values, k - first, 0, pairs()[k].value,
                             search.b_power - search.a_power);
            });
            if (batch.eigenvectors.data)
                store_vector(v, k - first);
            residual = worse(
                residual, worse(quality_of(value, typical(wanted), v).residual, skew_of(first, k)));
        }
        return residual;
    }
};

template <class W>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    measure_pairs(const __grid_constant__ bsv_mode_batch batch) {
    PairMeasurer<W> own(batch, blockIdx.x);
    if (own.search.task != BSV_MEASURE_PAIRS)
        return;
    if (!own.measure() || !own.find_gap())
        return own.give_up();
    const double residual = own.store_pairs();
    if (threadIdx.x == 0 && batch.outcomes.residual)
        batch.outcomes.residual[own.item] = float(residual);
    if (residual <= batch.outcomes.tolerance)
        own.count_in_gap();
    else
        own.give_up();
}

} // namespace bsv

cudaError_t bsv_launch_measure_pairs(const bsv_mode_batch *batch, cudaStream_t stream) {
    return bsv::launch_modes(*batch, BSV_BY_TYPE(measure_pairs), 1, 0, stream);
}
