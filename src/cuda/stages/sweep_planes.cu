// The kernel that builds the items of a grid in two steps, by the formula in core/sweep.h. A thread
// block serves a *run* of consecutive items, which mostly lie on one string, and each of its
// threads has one entry of them all.
#include "cuda/stages/sweep.cuh"

// Offsets within shared memory are 32-bit, which saves registers.
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result)
namespace bsv {

// The number of loads of the basis that are under way at once, and of items that are summed at
// once.
constexpr int TERMS_AHEAD = 8, ITEMS_AT_ONCE = 8;

// Every GPU gives a thread block this much shared memory.
constexpr int64_t MOST_SHARED_BYTES = 48 << 10;

// The most items and threads of a thread block. They do not change the bits of an item.
struct Run {
    int items, threads;
};
constexpr Run LONGEST_RUN = {4 * WARP, 4 * WARP}, SHORTEST_RUN = {WARP / 2, WARP};

// Shared memory holds the weight of each term, those of the planes in each item, and each thread's
// entry of the parts. The type of a sweep with a lattice is complex.
inline int64_t shared_bytes_for(const bsv_sweep &sweep, bsv_type type, Run run) {
    const int64_t numbers = sweep.terms + int64_t(run.items + run.threads) * sweep.planes.count;
    return numbers *
           int64_t(type == BSV_COMPLEX64 ? sizeof(Complex<float>) : sizeof(Complex<double>));
}

// The entry of a thread. If mirror images are matched, the threads 2p and 2p + 1 have the entry p
// of the lower triangle and its mirror image, so that they can compare them by a shuffle.
struct Entry {
    int64_t at; // its index in an item
    bool is_upper, is_diagonal;
};

BSV_INLINE Entry paired_entry(const bsv_matrices &items, int64_t thread) {
    const int64_t pair = thread / 2;
    const auto i = int64_t((sqrt(8.0 * double(pair) + 1) - 1) / 2);
    const int64_t j = pair - i * (i + 1) / 2;
    const bool is_upper = thread % 2 == 1;
    return {is_upper != items.row_major ? i * items.rows + j : j * items.rows + i, is_upper,
            i == j};
}

// Returns an entry above the diagonal as the conjugate of its mirror image, and one on the diagonal
// as real, if that changes it by no more than `noise`. The whole warp must call it.
template <class T>
BSV_INLINE T matched(T value, Entry entry, double noise) {
    const T lower = group_broadcast<2>(value, 0);
    const bool is_noise = entry.is_upper & (fabs(lower.re - value.re) <= noise) &
                          (fabs(lower.im + value.im) <= noise);
    return {is_noise ? lower.re : value.re,
            is_noise ? (entry.is_diagonal ? 0 : -lower.im) : value.im};
}

// Writes this thread's entry of the part of each plane, for the string of `point`. `basis` and
// `parts` point at that entry. It is a barrier.
template <class T>
BSV_INLINE void sum_parts(const bsv_sweep &sweep, const double *point, int axis, const T *basis,
                          int64_t elements, T *parts) {
    const bsv_sweep_planes &planes = sweep.planes;
    T *weights = shared_at<T>(0);
    __syncthreads();
    for (int k = int(threadIdx.x); k < sweep.terms; k += int(blockDim.x))
        weights[k] = lattice_weight<T>(sweep, point, planes.terms[k], BSV_STRING_WEIGHT, axis);
    __syncthreads();
    for (int plane = 0; plane < planes.count; plane++) {
        const int stop = planes.start[plane + 1];
        T part = {};
#pragma unroll 1
        for (int first = planes.start[plane]; first < stop; first += TERMS_AHEAD)
#pragma unroll
            for (int k = first; k < first + TERMS_AHEAD; k++) { // a branch would delay the loads
                const T weight = weights[min(k, stop - 1)];
                part = mul_add(basis[planes.terms[min(k, stop - 1)] * elements],
                               k < stop ? weight : T{}, part);
            }
        parts[plane * blockDim.x] = part;
    }
}

// Writes the weight of each plane at `point`, `step` apart.
template <class T>
BSV_INLINE void weigh_planes(const bsv_sweep &sweep, const double *point, int axis, T *weights,
                             int step) {
    const bsv_sweep_planes &planes = sweep.planes;
#pragma unroll 2
    for (int plane = 0; plane < planes.count; plane++) {
        bsv_lattice_weight weight = {};
        bsv_add_axis(&sweep, point, planes.terms[planes.start[plane]], planes.axis, axis, &weight);
        weights[plane * step] = value_of<T>(weight);
    }
}

// Returns the first of the `count` points after `first` that is on another string, or `count`.
BSV_INLINE int end_of_string(const bsv_sweep &sweep, const double *points, int first, int count) {
    const auto point_of = [&](int item) { return points + int64_t(item) * sweep.axes; };
    for (int start = first; start < count; start += WARP) {
        const int item = start + int(threadIdx.x % WARP);
        const unsigned others = __ballot_sync(
            ALL_LANES, item < count && !bsv_share_string(&sweep, point_of(first), point_of(item)));
        if (others)
            return start + __ffs(int(others)) - 1;
    }
    return count;
}

// An item needs `threads` threads, which are divided among `tiles` thread blocks.
template <class T, bool MATCHES>
__global__ void __launch_bounds__(LONGEST_RUN.threads, 6)
    sum_planes(const __grid_constant__ bsv_sweep_batch batch, int axis, int run_items,
               int64_t threads, int tiles) {
    const bsv_sweep &sweep = batch.sweep;
    const bsv_sweep_planes &planes = sweep.planes;
    const int64_t elements = int64_t(batch.items.rows) * batch.items.columns;
    const int64_t first_item = int64_t(blockIdx.x / tiles) * run_items;
    const int count = int(min(int64_t(run_items), batch.items.count - first_item));
    const double *points = static_cast<const double *>(batch.stored) + first_item * sweep.axes;
    // A spare thread helps with the weights, and repeats the last entry without storing it.
    const int64_t thread = int64_t(blockIdx.x % tiles) * blockDim.x + threadIdx.x;
    const int64_t own = min(thread, threads - 1);
    const Entry entry = MATCHES ? paired_entry(batch.items, own) : Entry{own, false, false};
    const bool stores = thread < threads && (entry.is_upper || !entry.is_diagonal);
    T *to = static_cast<T *>(batch.items.data) + first_item * elements + entry.at;
    const double noise =
        min(double(BSV_SWEEP_NOISE_EPSILONS) * Limits<RealOf<T>>::epsilon * planes.size, DBL_MAX);

    T *plane_weights = shared_at<T>(0) + sweep.terms;
    T *parts = plane_weights + int64_t(planes.count) * run_items + threadIdx.x;
    for (int item = int(threadIdx.x); item < run_items; item += int(blockDim.x))
        weigh_planes(sweep, points + int64_t(min(item, count - 1)) * sweep.axes, axis,
                     plane_weights + item, run_items);
    for (int first = 0, stop = 0; first < count; first = stop) {
        stop = end_of_string(sweep, points, first, count);
        sum_parts(sweep, points + int64_t(first) * sweep.axes, axis,
                  static_cast<const T *>(sweep.basis) + entry.at, elements, parts);
        const unsigned stored_items = stores ? stop - first : 0;
        T *target = to + (first - first % ITEMS_AT_ONCE) * elements;
        for (int start = first - first % ITEMS_AT_ONCE; start < stop; start += ITEMS_AT_ONCE) {
            T sums[ITEMS_AT_ONCE] = {};
            for (int plane = 0; plane < planes.count; plane++) {
                const T part = parts[plane * blockDim.x];
#pragma unroll
                for (int k = 0; k < ITEMS_AT_ONCE; k++)
                    sums[k] = mul_add(part, plane_weights[plane * run_items + start + k], sums[k]);
            }
#pragma unroll
            for (int k = 0; k < ITEMS_AT_ONCE; k++) {
                const T value = MATCHES ? matched(sums[k], entry, noise) : sums[k];
                if (unsigned(start + k - first) < stored_items)
                    *target = value;
                target += elements;
            }
        }
    }
}

} // namespace bsv
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)

using namespace bsv;

bool bsv_can_sum_planes(const bsv_sweep *sweep, bsv_type type) {
    return sweep->planes.count > 0 &&
           shared_bytes_for(*sweep, type, SHORTEST_RUN) <= MOST_SHARED_BYTES;
}

cudaError_t bsv_launch_sum_planes(const bsv_sweep_batch *batch, int axis, cudaStream_t stream) {
    const bsv_matrices &items = batch->items;
    Run run = LONGEST_RUN;
    if (batch->sweep.grid.lengths[batch->sweep.planes.axis] < run.items)
        run.items /= 2;
    while (shared_bytes_for(batch->sweep, items.type, run) > MOST_SHARED_BYTES)
        run = run.items < run.threads ? Run{run.items, run.threads / 2}
                                      : Run{run.items / 2, run.threads};
    const bool matches = batch->sweep.sizes && axis == BSV_NO_DERIVATIVE;
    const int64_t threads = int64_t(items.rows) * (items.columns + matches);
    const int64_t tiles = (threads + run.threads - 1) / run.threads;
    run.threads = int((threads + tiles * WARP - 1) / (tiles * WARP) * WARP);
    const auto kernel =
        items.type == BSV_COMPLEX64
            ? (matches ? sum_planes<Complex<float>, true> : sum_planes<Complex<float>, false>)
            : (matches ? sum_planes<Complex<double>, true> : sum_planes<Complex<double>, false>);
    return launch_sharing(kernel, (items.count + run.items - 1) / run.items * tiles, run.threads,
                          size_t(shared_bytes_for(batch->sweep, items.type, run)), stream, *batch,
                          axis, run.items, threads, int(tiles));
}
