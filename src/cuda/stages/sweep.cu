// The kernels that build a sweep's items,
//
//     item = Σₜ wₜ·basisₜ,
//
// where the weight wₜ is either stored or is exp(2πi point·latticeₜ). Every sum has a fixed
// order, so the bits of an item do not depend on the items around it.
#include "cuda/stages/sweep.cuh"

namespace bsv {

constexpr int THREADS = 256;
BSV_INLINE int64_t thread_index() {
    return int64_t(blockIdx.x) * THREADS + threadIdx.x;
}
inline int64_t blocks_for(int64_t threads) {
    return (threads + THREADS - 1) / THREADS;
}

// Each thread computes the weight of one term for one item.
template <class T>
__global__ void sweep_weights(const __grid_constant__ bsv_sweep_batch batch, int axis) {
    const bsv_sweep &sweep = batch.sweep;
    const int64_t item = thread_index() / sweep.terms, term = thread_index() % sweep.terms;
    if (item >= batch.items.count)
        return;
    const T weight = sweep.axes > 0
                         ? lattice_weight<T>(
                               sweep, static_cast<const double *>(batch.stored) + item * sweep.axes,
                               term, BSV_WHOLE_WEIGHT, axis)
                         : static_cast<const T *>(batch.stored)[thread_index()];
    T *weights = static_cast<T *>(batch.weights.data);
    if (!sweep.is_split) {
        weights[thread_index()] = weight;
        return;
    }
    weights[2 * thread_index()] = make<T>(real(weight));
    weights[2 * thread_index() + 1] = make<T>(imag(weight));
}

// Each thread sums one entry of several items, so that each entry of the basis that it loads serves
// all of them.
constexpr int ITEMS_A_THREAD = 8;

template <class T>
__global__ void sum_terms(const __grid_constant__ bsv_sweep_batch batch) {
    const int64_t elements = int64_t(batch.items.rows) * batch.items.columns;
    const int64_t first = thread_index() / elements * ITEMS_A_THREAD,
                  at = thread_index() % elements;
    if (first >= batch.items.count)
        return;
    const int terms = batch.weights.rows;
    const int items = int(min(int64_t(ITEMS_A_THREAD), batch.items.count - first));
    const T *basis = static_cast<const T *>(batch.sweep.basis) + at;
    const T *weights = static_cast<const T *>(batch.weights.data) + first * terms;
    T sums[ITEMS_A_THREAD] = {};
    for (int term = 0; term < terms; term++) {
        const T entry = basis[term * elements];
#pragma unroll
        for (int k = 0; k < ITEMS_A_THREAD; k++)
            if (k < items)
                sums[k] = mul_add(entry, weights[k * terms + term], sums[k]);
    }
#pragma unroll
    for (int k = 0; k < ITEMS_A_THREAD; k++)
        if (k < items)
            static_cast<T *>(batch.items.data)[(first + k) * elements + at] = sums[k];
}

template <class Real>
BSV_INLINE void divide_rcond(const bsv_outcomes &outcomes, int64_t item, double cancellation) {
    const Real rcond = outcomes.rcond ? static_cast<Real *>(outcomes.rcond)[item] : 1;
    record_condition(outcomes, item, Real(rcond / cancellation));
}

template <class Real>
__global__ void apply_cancellations(const double *cancellations, bool is_shared,
                                    bsv_outcomes outcomes, int64_t count) {
    if (thread_index() < count)
        divide_rcond<Real>(outcomes, thread_index(), cancellations[is_shared ? 0 : thread_index()]);
}

// A thread block serves one item. Where a pair of entries is made to match, the lower one is kept.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    match_mirrors(const __grid_constant__ bsv_sweep_batch batch) {
    const T *weights =
        static_cast<const T *>(batch.weights.data) + int64_t(blockIdx.x) * batch.sweep.terms;
    const Stored<T> a = matrix_of<T>(batch.items, blockIdx.x);
    const double noise = double(BSV_SWEEP_NOISE_EPSILONS) * Limits<RealOf<T>>::epsilon *
                         reduce_indices(batch.sweep.terms, Sum(), [&](int t) {
                             return largest_part(weights[t]) * batch.sweep.sizes[t];
                         });
    for_each_entry(batch.items.rows, batch.items.rows, [&](int i, int j) {
        if (i < j)
            return;
        const T lower = a(i, j);
        if (differ_by_noise(lower, conj(a(j, i)), noise))
            a(j, i) = i == j ? make<T>(real(lower)) : conj(lower);
    });
}

// The GPU's version of what cpu/builder.c judges. A thread block serves one item, and finds the row
// or column whose terms are largest in relation to its built entries.
template <class T>
__global__ void __launch_bounds__(MOST_BLOCK_THREADS)
    judge_cancellation(const __grid_constant__ bsv_sweep_batch batch, bsv_outcomes outcomes) {
    using Real = RealOf<T>;
    const bsv_sweep_lines &lines = batch.sweep.lines;
    const int64_t item = blockIdx.x, owner = owner_of(batch.items, item);
    const T *weights = static_cast<const T *>(batch.weights.data) + owner * batch.weights.rows;
    const T *entries = matrix_of<T>(batch.items, item).first;
    double most = 1;
    for_each_line(0, int(lines.count), [&](Line line) {
        const int64_t first = lines.start[line.index];
        const double *sizes = lines.sizes + line.index * max(lines.weights, int64_t(1));
        const double terms =
            lines.weights == 0 ? *sizes : line.reduce(0, int(lines.weights), Sum(), [&](int t) {
                return largest_part(weights[t]) * sizes[t];
            });
        const double sum =
            line.reduce(0, int(lines.start[line.index + 1] - first), Max(), [&](int k) {
                return lines.share[first + k] * largest_part(entries[lines.place[first + k]]);
            });
        if (line.live && terms > most * sum)
            most = terms / sum;
    });
    most = block_reduce(most, Max());
    if (threadIdx.x == 0)
        divide_rcond<Real>(outcomes, item, most);
}

// Each thread has one move of one item. Moves to the same place follow each other, and the thread
// of the first does them all, in their order.
template <class T>
__global__ void gather(const __grid_constant__ bsv_sweep_batch batch) {
    const int64_t item = thread_index() / batch.move_count,
                  first = thread_index() % batch.move_count;
    const int64_t to = batch.moves[first].to;
    if (item >= batch.items.count || (first > 0 && batch.moves[first - 1].to == to))
        return;
    T sum = {};
    for (int64_t k = first; k < batch.move_count && batch.moves[k].to == to; k++) {
        const bsv_move move = batch.moves[k];
        const T value = static_cast<const T *>(batch.stored)[item * batch.sweep.terms + move.from];
        sum = sum + make<T>(real(value), imag(value) * RealOf<T>(move.imaginary));
    }
    matrix_of<T>(batch.items, item).first[to] = sum;
}

} // namespace bsv

using namespace bsv;

cudaError_t bsv_launch_sweep_weights(const bsv_sweep_batch *batch, int axis, cudaStream_t stream) {
    return with_type(batch->items.type, [&](auto zero) {
        return launch(sweep_weights<decltype(zero)>,
                      blocks_for(batch->items.count * batch->sweep.terms), THREADS, stream, *batch,
                      axis);
    });
}

cudaError_t bsv_launch_sum_terms(const bsv_sweep_batch *batch, cudaStream_t stream) {
    const int64_t groups = (batch->items.count + ITEMS_A_THREAD - 1) / ITEMS_A_THREAD;
    return with_type(batch->items.type, [&](auto zero) {
        return launch(sum_terms<decltype(zero)>,
                      blocks_for(groups * batch->items.rows * batch->items.columns), THREADS,
                      stream, *batch);
    });
}

cudaError_t bsv_launch_apply_cancellations(bsv_type type, const double *cancellations,
                                           bool is_shared, const bsv_outcomes *outcomes,
                                           int64_t count, cudaStream_t stream) {
    return with_type(type, [&](auto zero) {
        return launch(apply_cancellations<RealOf<decltype(zero)>>, blocks_for(count), THREADS,
                      stream, cancellations, is_shared, *outcomes, count);
    });
}

cudaError_t bsv_launch_match_mirrors(const bsv_sweep_batch *batch, cudaStream_t stream) {
    return launch_blocks(batch->items, stream, BSV_BY_TYPE(match_mirrors), *batch);
}

cudaError_t bsv_launch_judge_cancellation(const bsv_sweep_batch *batch,
                                          const bsv_outcomes *outcomes, int64_t count,
                                          cudaStream_t stream) {
    return with_type(batch->items.type, [&](auto zero) {
        return launch(judge_cancellation<decltype(zero)>, count,
                      threads_for_lines(batch->sweep.lines.count / 4), stream, *batch, *outcomes);
    });
}

cudaError_t bsv_launch_gather(const bsv_sweep_batch *batch, cudaStream_t stream) {
    return with_type(batch->items.type, [&](auto zero) {
        return launch(gather<decltype(zero)>, blocks_for(batch->items.count * batch->move_count),
                      THREADS, stream, *batch);
    });
}
