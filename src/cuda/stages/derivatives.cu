// The fused step for the gradient and Berry's curvature, whose formulas are in
// stages/keep_steps.h. SIZE lanes serve an item. Lane j computes column j of each
//
//     Mₐ = Vᴴ (∂A/∂pₐ) V,
//
// and as Mₐ is Hermitian, these columns are all that the results of the eigenvalue j need.
#include "cuda/stages/places.cuh"

namespace bsv {

constexpr int AXES = BSV_MOST_FUSED_COORDINATES, PAIRS = AXES * (AXES - 1) / 2;

// The shared memory of an item. Its matrices are padded with zeros.
template <int SIZE>
struct DerivativeTiles {
    Complex<double> vectors[SIZE][SIZE];
    Complex<double> slopes[AXES][SIZE][SIZE]; // ∂A/∂pₐ, and then Mₐ(m, j) / (λⱼ − λₘ)
    double shares[AXES + PAIRS][SIZE];        // of each eigenvalue, before the mean over its group
    Complex<double> skew;                     // moves the next item to other banks
};

template <class T, int SIZE>
BSV_INLINE void load_column(const bsv_items &from, int64_t item, int n, int j,
                            Complex<double> (&column)[SIZE]) {
#pragma unroll
    for (int i = 0; i < SIZE; i++) {
        const T entry = i < n && j < n ? entry_of<T>(from, item, i, j) : T{};
        column[i] = {entry.re, entry.im};
    }
}

template <int SIZE>
BSV_INLINE void store_column(const Complex<double> (&column)[SIZE], int j,
                             Complex<double> (&tile)[SIZE][SIZE]) {
#pragma unroll
    for (int i = 0; i < SIZE; i++)
        tile[i][j] = column[i];
}

// Writes the means over the group of the eigenvalue j.
template <int SIZE>
BSV_INLINE void keep_means(const bsv_derivatives_job &job, const DerivativeTiles<SIZE> &tiles,
                           int64_t item, int j, bsv_group group) {
    const bsv_property_job &common = job.gradient;
    const int64_t column = j - common.first, axes = common.coordinates;
    const auto mean = [&](int share) {
        double sum = tiles.shares[share][group.first];
        for (int member = group.first + 1; member < group.stop; member++)
            sum += tiles.shares[share][member];
        return group.stop - group.first > 1 ? sum / (group.stop - group.first) : sum;
    };
    for (int a = 0, pair = AXES; a < axes; a++) {
        bsv_keep(&common.to, {item, a, column}, {mean(a), 0});
        bsv_keep(&job.curvature, {item, a * axes + a, column}, {0, 0});
        for (int b = 0; b < a; b++, pair++) {
            const double curvature = (common.column_major ? 2 : -2) * mean(pair);
            bsv_keep(&job.curvature, {item, b * axes + a, column}, {curvature, 0});
            bsv_keep(&job.curvature, {item, a * axes + b, column}, {-curvature, 0});
        }
    }
}

template <class T, int SIZE>
__global__ void __launch_bounds__(WARP)
    derivatives(const __grid_constant__ bsv_derivatives_job job, int64_t count) {
    __shared__ DerivativeTiles<SIZE> all_tiles[WARP / SIZE];
    const bsv_property_job &common = job.gradient;
    DerivativeTiles<SIZE> &tiles = all_tiles[threadIdx.x / SIZE];
    const int64_t own = int64_t(blockIdx.x) * (WARP / SIZE) + threadIdx.x / SIZE;
    const int64_t item = min(own, count - 1);
    const int n = int(common.n), j = int(threadIdx.x % SIZE), axes = common.coordinates;
    const bsv_group group = bsv_group_of_value(&common, item, min(j, n - 1));
    const double value = entry_of<RealOf<T>>(common.values, item, 0, min(j, n - 1));
    Complex<double> v[SIZE], w[SIZE];
    load_column<T>(job.vectors, item, n, j, v);
#pragma unroll
    for (int a = 0; a < AXES; a++) {
        load_column<T>(common.velocities, a * common.velocity_step + item, a < axes ? n : 0, j, w);
        store_column(w, j, tiles.slopes[a]);
    }
    store_column(v, j, tiles.vectors);
    double inverse_gaps[SIZE];
#pragma unroll
    for (int m = 0; m < SIZE; m++) {
        const double gap = value - group_broadcast<SIZE>(value, m);
        const bool counts = m < n && (m < group.first || m >= group.stop);
        inverse_gaps[m] = double(counts) / (counts ? gap : 1);
    }
    __syncwarp();

#pragma unroll 1
    for (int a = 0; a < axes; a++) {
#pragma unroll
        for (int i = 0; i < SIZE; i++) {
            w[i] = {};
#pragma unroll
            for (int k = 0; k < SIZE; k++)
                w[i] = mul_add(tiles.slopes[a][i][k], v[k], w[i]);
        }
        __syncwarp();
#pragma unroll
        for (int m = 0; m < SIZE; m++) {
            Complex<double> entry = {};
#pragma unroll
            for (int i = 0; i < SIZE; i++)
                entry = mul_add(conj(tiles.vectors[i][m]), w[i], entry);
            if (m == j)
                tiles.shares[a][j] = entry.re;
            tiles.slopes[a][m][j] = entry * inverse_gaps[m];
        }
    }
    for (int a = 1, pair = AXES; a < axes; a++)
        for (int b = 0; b < a; b++, pair++) {
            double sum = 0;
#pragma unroll
            for (int m = 0; m < SIZE; m++)
                sum += (conj(tiles.slopes[b][m][j]) * tiles.slopes[a][m][j]).im;
            tiles.shares[pair][j] = sum;
        }
    __syncwarp();
    if (own < count && j >= common.first && j < common.first + job.columns)
        keep_means(job, tiles, item, j, group);
}

template <int SIZE>
cudaError_t launch_sized(const bsv_step &step, cudaStream_t stream) {
    const bool is_single = bsv_is_single(&step.derivatives.vectors);
    return launch(
        is_single ? derivatives<Complex<float>, SIZE> : derivatives<Complex<double>, SIZE>,
        (step.items * SIZE + WARP - 1) / WARP, WARP, stream, step.derivatives, step.items);
}

// The type of a sweep with a lattice is complex.
cudaError_t launch_derivatives(const bsv_step &step, cudaStream_t stream) {
    const int64_t n = step.derivatives.gradient.n;
    return n <= 4   ? launch_sized<4>(step, stream)
           : n <= 8 ? launch_sized<8>(step, stream)
                    : launch_sized<BSV_MOST_FUSED_SIZE>(step, stream);
}

} // namespace bsv
