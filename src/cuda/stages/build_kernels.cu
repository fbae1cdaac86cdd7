// The fused step of the building stage, for small dense matrices. stages/build_steps.h has its
// formulas. A power of two of neighbouring lanes serve an item, and each of them has a column.
#include "cuda/stages/places.cuh"

namespace bsv {

constexpr int ROWS_AHEAD = 4;

BSV_INLINE double largest_among(int lanes, double value) {
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        value = bsv_larger(__shfl_xor_sync(ALL_LANES, value, distance), value);
    return value;
}

// The largest entries of S and of A in a line.
struct LineSizes {
    double terms = 0, sum = 0;

    BSV_INLINE double ratio() const { return terms > sum ? terms / sum : 1; }
};

// Returns the recipe of one item. What the fused step excludes is a constant in it, so that the
// compiler drops those branches.
template <class T>
BSV_INLINE bsv_recipe plain_recipe(const bsv_recipe &given, int64_t item) {
    bsv_recipe recipe = {};
    recipe.mirrored = recipe.triangle = BSV_UPLO_BOTH;
    recipe.source = given.source;
    recipe.source.type = TYPE_OF<T>;
    recipe.source_sizes = given.source_sizes;
    recipe.source_sizes.type = BSV_FLOAT64;
    recipe.scale.value = bsv_coefficient_of(&given.scale, item);
    recipe.shift.value = bsv_coefficient_of(&given.shift, item);
    recipe.offset = given.offset;
    return recipe;
}

template <class T>
__global__ void __launch_bounds__(STEP_THREADS)
    build_and_measure(const __grid_constant__ bsv_build_job job, int64_t count, int lane_bits) {
    using Real = RealOf<T>;
    const int lanes = 1 << lane_bits, lane = int(threadIdx.x) & (lanes - 1);
    const int rows = int(job.recipe.rows), columns = int(job.recipe.columns);
    // A spare thread repeats the last item, column or row, and stores nothing.
    const int64_t own = (int64_t(blockIdx.x) * STEP_THREADS + threadIdx.x) >> lane_bits;
    const int64_t item = min(own, count - 1), column = min(lane, columns - 1);
    const bool stores = own < count && lane < columns;
    const bsv_recipe recipe = plain_recipe<T>(job.recipe, item);
    LineSizes of_column;
    double worst_row = 1;
    bool cancels = false;
    for (int first = 0; first < rows; first += ROWS_AHEAD) {
        bsv_built_entry entries[ROWS_AHEAD];
#pragma unroll
        for (int k = 0; k < ROWS_AHEAD; k++)
            entries[k] = bsv_build_entry(&recipe, item, {min(first + k, rows - 1), column, column});
#pragma unroll
        for (int k = 0; k < ROWS_AHEAD; k++) {
            const bsv_built_entry built = entries[k];
            const T value = make<T>(Real(built.value.re), Real(built.value.im));
            if (stores && first + k < rows)
                entry_of<T>(job.built, item, first + k, column) = value;
            cancels |= built.size > 2 * bsv_size(built.value);
            const double size = bsv_size({real(value), imag(value)});
            const LineSizes of_row = {largest_among(lanes, built.size), largest_among(lanes, size)};
            worst_row = bsv_larger(of_row.ratio(), worst_row);
            const double share = 1 / bsv_larger(of_row.terms, DBL_MIN);
            of_column = {bsv_larger(share * built.size, of_column.terms),
                         bsv_larger(share * size, of_column.sum)};
        }
    }
    const double most = largest_among(lanes, bsv_larger(of_column.ratio(), worst_row));
    cancels = largest_among(lanes, cancels) > 0;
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
