// The fused step of the building stage, for small dense matrices. stages/build_steps.h has its
// formulas. A power of two of neighbouring lanes serve an item, and each of them has a column.
#include "cuda/stages/places.cuh"

namespace bsv {

constexpr int ROWS_AHEAD = 4;

template <class V>
BSV_INLINE V largest_among(int lanes, V value) {
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2)
        if (distance < lanes)
            value = max(exchange(value, distance), value);
    return value;
}

// The same for sizes, to the six digits of their leading bits.
BSV_INLINE double about_largest_among(int lanes, double size) {
    return __hiloint2double(largest_among(lanes, __double2hiint(size)), 0);
}

// The largest entries of S and of A in a line, each divided by the size of its row.
struct LineSizes {
    double terms = 0, sum = 0;

    BSV_INLINE double ratio() const { return terms > sum ? terms / sum : 1; }
};

// It follows bsv_build_entry and bsv_measure_line, without the cases that the fused step excludes.
template <class T>
__global__ void __launch_bounds__(STEP_THREADS)
    build_and_measure(const __grid_constant__ bsv_build_job job, int64_t count, int lane_bits) {
    using Real = RealOf<T>;
    const bsv_recipe &recipe = job.recipe;
    const int lanes = 1 << lane_bits, lane = int(threadIdx.x) & (lanes - 1),
              rows = int(recipe.rows);
    // A spare thread repeats the last item, column or row, and stores nothing.
    const int64_t own = (int64_t(blockIdx.x) * STEP_THREADS + threadIdx.x) >> lane_bits;
    const int64_t item = min(own, count - 1);
    const int column = min(lane, int(recipe.columns) - 1);
    const bool stores = own < count && lane == column, is_sum = recipe.source_sizes.data != nullptr;
    const T *source = &entry_of<T>(recipe.source, item, 0, column);
    const double *source_sizes =
        is_sum ? &entry_of<double>(recipe.source_sizes, item, 0, column) : nullptr;
    T *built = &entry_of<T>(job.built, item, 0, column);
    const bsv_number scale = bsv_coefficient_of(&recipe.scale, item),
                     shift = bsv_coefficient_of(&recipe.shift, item);
    LineSizes of_column, of_worst_row = {1, 1};
    int cancels = 0;
    for (int first = 0; first < rows; first += ROWS_AHEAD) {
        T entries[ROWS_AHEAD];
        double entry_sizes[ROWS_AHEAD];
#pragma unroll
        for (int k = 0; k < ROWS_AHEAD; k++) {
            const int row = min(first + k, rows - 1);
            entries[k] = source[row * recipe.source.row_step];
            entry_sizes[k] = is_sum ? source_sizes[row * recipe.source_sizes.row_step] : 0;
        }
#pragma unroll
        for (int k = 0; k < ROWS_AHEAD; k++) {
            const int row = min(first + k, rows - 1);
            bsv_number exact = bsv_times(scale, {real(entries[k]), imag(entries[k])});
            double terms = is_sum ? bsv_size(scale) * entry_sizes[k] : bsv_size(exact);
            if (row == column) {
                exact = bsv_plus(exact, shift);
                terms += bsv_size(shift);
            }
            const T value = make<T>(Real(exact.re), Real(exact.im));
            if (stores && first + k < rows)
                built[row * job.built.row_step] = value;
            const double sum = bsv_size({real(value), imag(value)});
            cancels |= terms > 2 * bsv_size(exact);

            const double row_terms = about_largest_among(lanes, terms);
            const double share = inverse(min(max(row_terms, DBL_MIN), 0x1p1021));
            const LineSizes of_row = {share * row_terms, share * about_largest_among(lanes, sum)};
            if (of_row.terms * of_worst_row.sum > of_worst_row.terms * of_row.sum)
                of_worst_row = of_row;
            of_column = {bsv_larger(share * terms, of_column.terms),
                         bsv_larger(share * sum, of_column.sum)};
        }
    }
    const double most = largest_among(lanes, bsv_larger(of_column.ratio(), of_worst_row.ratio()));
    cancels = largest_among(lanes, cancels);
    if (stores && lane == 0)
        job.cancellations[item] = cancels ? most : 1;
}

cudaError_t launch_build_and_measure(const bsv_step &step, cudaStream_t stream) {
    int lane_bits = 0;
    while (1 << lane_bits < step.build.recipe.columns)
        lane_bits++;
    return with_type(step.build.built.type, [&](auto zero) {
        return launch(build_and_measure<decltype(zero)>,
                      ((step.items << lane_bits) + STEP_THREADS - 1) / STEP_THREADS, STEP_THREADS,
                      stream, step.build, step.items, lane_bits);
    });
}

} // namespace bsv
