// Kernels of the keeping stage for products and for the properties of eigenvectors.
// stages/keep_steps.h has their formulas.
#include "cuda/stages/places.cuh"

namespace bsv {

// A thread of these two kernels has a *strip*, which is this many rows of one column.
constexpr int PRODUCT_STRIP = 4, PROJECTION_STRIP = 8;

inline Box in_strips(const bsv_step &step, int strip) {
    return {step.items, (step.rows + strip - 1) / strip, step.columns};
}

template <class T>
__global__ void multiply_strips(const __grid_constant__ bsv_multiply_job job, Box strips,
                                int64_t rows) {
    const int64_t left_step = job.is_left_adjoint ? job.left.row_step : 1;
    const int64_t right_step = job.is_right_adjoint ? 1 : job.right.row_step;
    const double left_sign = job.is_left_adjoint ? -1 : 1, sign = job.is_right_adjoint ? -1 : 1;
    for_each_place(strips, [&](bsv_position at) {
        const T *right = job.is_right_adjoint ? &entry_of<T>(job.right, at.item, at.column, 0)
                                              : &entry_of<T>(job.right, at.item, 0, at.column);
        const T *lefts[PRODUCT_STRIP];
        T sums[PRODUCT_STRIP] = {};
#pragma unroll
        for (int r = 0; r < PRODUCT_STRIP; r++) {
            const int64_t row = min(at.row * PRODUCT_STRIP + r, rows - 1);
            lefts[r] = job.is_left_adjoint ? &entry_of<T>(job.left, at.item, 0, row)
                                           : &entry_of<T>(job.left, at.item, row, 0);
        }
        // As conj(l)·r is the conjugate of l·conj(r), the left factors are taken as they are.
#pragma unroll 4
        for (int64_t k = 0; k < job.inner; k++) {
            const T stored = right[k * right_step];
            const T factor = make<T>(real(stored), left_sign * sign * imag(stored));
#pragma unroll
            for (int r = 0; r < PRODUCT_STRIP; r++)
                sums[r] = mul_add(lefts[r][k * left_step], factor, sums[r]);
        }
#pragma unroll
        for (int r = 0; r < PRODUCT_STRIP; r++)
            if (at.row * PRODUCT_STRIP + r < rows)
                entry_of<T>(job.to, at.item, at.row * PRODUCT_STRIP + r, at.column) =
                    make<T>(real(sums[r]), left_sign * imag(sums[r]));
    });
}

cudaError_t launch_multiply(const bsv_step &step, cudaStream_t stream) {
    const Box strips = in_strips(step, PRODUCT_STRIP);
    return launch_places(step.multiply.to.type == BSV_FLOAT64 ? multiply_strips<double>
                                                              : multiply_strips<Complex<double>>,
                         strips, stream, step.multiply, strips, step.rows);
}

// The step's own function, with the types known, so that its loads need not wait for each other.
template <class Real>
__global__ void find_close(bsv_group_job job, Box box) {
    job.values.type = job.vectors.type = TYPE_OF<Real>;
    job.row_sizes.type = BSV_FLOAT64;
    for_each_place(box, [&](bsv_position at) { bsv_find_close_step(&job, at); });
}

cudaError_t launch_find_close(const bsv_step &step, cudaStream_t stream) {
    return launch_places(bsv_is_single(&step.group.values) ? find_close<float> : find_close<double>,
                         box_of(step), stream, step.group, box_of(step));
}

// The projections on the coordinate vectors, which are the squares of the entries of `left`.
template <class T>
__global__ void project_on_basis(const __grid_constant__ bsv_property_job job, Box strips) {
    for_each_place(strips, [&](bsv_position at) {
        const int64_t first_row = at.row * PROJECTION_STRIP, own = job.first + at.column;
        double sums[PROJECTION_STRIP] = {};
        const auto add = [&](int64_t j) {
#pragma unroll
            for (int r = 0; r < PROJECTION_STRIP; r++) {
                const T v = entry_of<T>(job.left, at.item, min(first_row + r, job.n - 1), j);
                sums[r] += abs2(Complex<double>{real(v), imag(v)});
            }
        };
        add(own); // these loads need not wait for the group's
        const bsv_group group = bsv_group_at(&job, at);
        const int members = group.stop - group.first;
        if (members > 1) {
#pragma unroll
            for (double &sum : sums)
                sum = 0;
            for (int j = group.first; j < group.stop; j++)
                add(j);
#pragma unroll
            for (double &sum : sums)
                sum /= members;
        }
#pragma unroll
        for (int r = 0; r < PROJECTION_STRIP; r++)
            if (first_row + r < job.n)
                bsv_keep(&job.to, {at.item, first_row + r, at.column}, {sums[r], 0});
    });
}

cudaError_t launch_project(const bsv_step &step, cudaStream_t stream) {
    const Box strips = in_strips(step, PROJECTION_STRIP);
    return with_type(step.property.left.type, [&](auto zero) {
        return launch_places(project_on_basis<decltype(zero)>, strips, stream, step.property,
                             strips);
    });
}

} // namespace bsv
