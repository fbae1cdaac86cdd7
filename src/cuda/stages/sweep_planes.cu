// The kernel that builds the items of a grid in two steps, by the formula in core/sweep.h. A thread
// block serves a *run* of consecutive items, which mostly lie on one string, and each of its
// threads has one entry of them all. The part of a plane is then one number, which stays in a
// register.
#include "cuda/stages/sweep.cuh"

namespace bsv {

constexpr int RUN_ITEMS = 16, MOST_THREADS = 128;

// Every GPU gives a thread block this much shared memory.
constexpr int64_t MOST_SHARED_BYTES = 48 << 10;

// The type of a sweep with a lattice is complex.
inline int64_t shared_bytes_for(const bsv_sweep &sweep, bsv_type type) {
    const int64_t weights = sweep.terms + int64_t(RUN_ITEMS) * sweep.planes.count;
    return weights *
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

// Adds the parts of the string of `point` to the items from `first` up to `stop` of the run.
template <class T>
BSV_INLINE void add_string(const bsv_sweep &sweep, const double *point, int axis, const T *basis,
                           int64_t elements, int first, int stop, T (&sums)[RUN_ITEMS]) {
    const bsv_sweep_planes &planes = sweep.planes;
    T *term_weights = shared_at<T>(0);
    const T *plane_weights = term_weights + sweep.terms;
    for (int k = int(threadIdx.x); k < sweep.terms; k += int(blockDim.x))
        term_weights[k] = lattice_weight<T>(sweep, point, planes.terms[k], BSV_STRING_WEIGHT, axis);
    __syncthreads();
    for (int plane = 0; plane < planes.count; plane++) {
        T part = {};
#pragma unroll 4
        for (int k = planes.start[plane]; k < planes.start[plane + 1]; k++)
            part = mul_add(basis[planes.terms[k] * elements], term_weights[k], part);
#pragma unroll
        for (int item = 0; item < RUN_ITEMS; item++)
            if (item >= first && item < stop)
                sums[item] = mul_add(part, plane_weights[plane * RUN_ITEMS + item], sums[item]);
    }
    __syncthreads();
}

// An item needs `threads` threads, which are divided among `tiles` thread blocks.
template <class T>
__global__ void __launch_bounds__(MOST_THREADS)
    sum_planes(const __grid_constant__ bsv_sweep_batch batch, int axis, bool matches,
               int64_t threads, int tiles) {
    const bsv_sweep &sweep = batch.sweep;
    const bsv_sweep_planes &planes = sweep.planes;
    const int64_t elements = int64_t(batch.items.rows) * batch.items.columns;
    const int64_t first_item = int64_t(blockIdx.x / tiles) * RUN_ITEMS;
    const int count = int(min(int64_t(RUN_ITEMS), batch.items.count - first_item));
    const double *points = static_cast<const double *>(batch.stored) + first_item * sweep.axes;
    const auto point_of = [&](int item) { return points + int64_t(item) * sweep.axes; };
    // A spare thread helps with the weights, and repeats the last entry without storing it.
    const int64_t thread = int64_t(blockIdx.x % tiles) * blockDim.x + threadIdx.x;
    const int64_t own = min(thread, threads - 1);
    const Entry entry = matches ? paired_entry(batch.items, own) : Entry{own, false, false};

    T *plane_weights = shared_at<T>(0) + sweep.terms;
    for (int k = int(threadIdx.x); k < planes.count * RUN_ITEMS; k += int(blockDim.x))
        if (k % RUN_ITEMS < count)
            plane_weights[k] = lattice_weight<T>(sweep, point_of(k % RUN_ITEMS),
                                                 planes.terms[planes.start[k / RUN_ITEMS]],
                                                 BSV_PLANE_WEIGHT, axis);
    T sums[RUN_ITEMS] = {};
    for (int first = 0, stop = 0; first < count; first = stop) {
        stop = first + 1;
        while (stop < count && bsv_share_string(&sweep, point_of(first), point_of(stop)))
            stop++;
        add_string(sweep, point_of(first), axis, static_cast<const T *>(sweep.basis) + entry.at,
                   elements, first, stop, sums);
    }

    const double noise =
        double(BSV_SWEEP_NOISE_EPSILONS) * Limits<RealOf<T>>::epsilon * planes.size;
    const bool stores = thread < threads && (entry.is_upper || !entry.is_diagonal);
    T *to = static_cast<T *>(batch.items.data) + first_item * elements + entry.at;
#pragma unroll
    for (int item = 0; item < RUN_ITEMS; item++) {
        T value = sums[item];
        if (matches) {
            const T lower = group_broadcast<2>(value, 0);
            if (entry.is_upper && differ_by_noise(lower, conj(value), noise))
                value = entry.is_diagonal ? make<T>(real(lower)) : conj(lower);
        }
        if (stores && item < count)
            to[item * elements] = value;
    }
}

} // namespace bsv

using namespace bsv;

bool bsv_can_sum_planes(const bsv_sweep *sweep, bsv_type type) {
    return sweep->planes.count > 0 && shared_bytes_for(*sweep, type) <= MOST_SHARED_BYTES;
}

cudaError_t bsv_launch_sum_planes(const bsv_sweep_batch *batch, int axis, cudaStream_t stream) {
    const bsv_matrices &items = batch->items;
    const bool matches = batch->sweep.sizes && axis == BSV_NO_DERIVATIVE;
    const int64_t threads = int64_t(items.rows) * (items.columns + matches);
    const int64_t tiles = (threads + MOST_THREADS - 1) / MOST_THREADS;
    const int64_t warps = (threads + tiles * WARP - 1) / (tiles * WARP);
    return launch_sharing(items.type == BSV_COMPLEX64 ? sum_planes<Complex<float>>
                                                      : sum_planes<Complex<double>>,
                          (items.count + RUN_ITEMS - 1) / RUN_ITEMS * tiles, int(warps * WARP),
                          size_t(shared_bytes_for(batch->sweep, items.type)), stream, *batch, axis,
                          matches, threads, int(tiles));
}
