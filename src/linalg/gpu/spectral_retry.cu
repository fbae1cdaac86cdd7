// The retry of a Hermitian matrix function on the GPU. It has the bounds of linalg/wide/spectral.c
// on the pairs of wide_eigenpairs.cuh, so it gives the final status.
#include "linalg/gpu/spectral.cuh"
#include "linalg/gpu/wide_eigenpairs.cuh"

namespace bsv {

template <class T>
struct FunctionRetry : WideEigenpairs<T> {
    using Pairs = WideEigenpairs<T>;
    using W = Wide<T>;
    using Pairs::batch;
    using Pairs::matrix;
    using Pairs::n;
    using Pairs::values;
    using Pairs::vectors;
    W *images;
    double *errors; // of the images

    BSV_HOST_AND_DEVICE FunctionRetry(const bsv_crew_batch &batch, Scratch &scratch)
        : Pairs(batch, scratch), images(scratch.take<W>(n)), errors(scratch.take<double>(n)) {}

    // An error E in the entries moves an eigenvalue by up to |v|ᵀ E |v|. The Rayleigh quotient
    // shows the method's own error. If that is far larger, the CPU may do better, and the image is
    // pending.
    BSV_INLINE bsv_image image_at(Line line, double back) const {
        const W *v = vectors(n)[line.index];
        const Complex<double> sums = line.reduce(0, n, Sum(), [&](int j) {
            double weighted = 0;
            for (int i = 0; i < n; i++)
                weighted += largest_part(matrix()[j][i]) * magnitude(v[i]);
            return Complex<double>{real(dot(n, v, matrix()[j]) * v[j]), weighted * magnitude(v[j])};
        });
        const double value = values[line.index], gap = fabs(sums.re - value), size = sums.im;
        if (gap > max(64 * DBL_EPSILON * size, 0x1p-30 * fabs(value)))
            return bsv_no_image(BSV_PENDING);
        return image_of<T>(batch, {value * back, (DBL_EPSILON * size + 2 * gap) * back,
                                   batch.uncertainty * size * back});
    }

    BSV_INLINE Verdict solve(int64_t item) const {
        double scale = 1;
        if (!is_exactly_hermitian(batch.a, matrix_of<const T>(batch.a.matrices, item)) ||
            !this->find(item, scale))
            return {};
        Images own;
        for_each_line(0, n, [&](Line line) {
            const bsv_image image = image_at(line, inverse_of_scale(scale));
            if (line.leads()) {
                own.add(image);
                images[line.index] = make<W>(image.re, image.im);
                errors[line.index] = image.error;
            }
        });
        const Images all = own.of_crew<BlockCrew>();
        if (all.status != BSV_OK)
            return {all.status == BSV_PENDING ? BSV_INACCURATE : all.status};
        const double unit = unit_scale(all.largest);
        const double error =
            relative(block_norm(n, 1, [&](int k, int) { return errors[k] * unit; }),
                     block_norm(n, 1, [&](int k, int) { return images[k] * unit; }));
        // The CPU has a series for a logarithm that is near 0, and names the cause of an overflow.
        if (!(all.largest < (IS_DOUBLE<RealOf<T>> ? DBL_MAX : FLT_MAX) / 4) ||
            (batch.task == BSV_LOGARITHM && all.largest < 2 * BSV_NEAR_IDENTITY))
            return {};
        if (!(error <= BSV_MOST_FUNCTION_ERROR))
            return {BSV_ILL_CONDITIONED};
        const Stored<T> x = matrix_of<T>(result_of(batch, 0, n, n), item);
        const Held<W> v = {vectors(n)[0], pitch_for_lines(n)};
        compose<BlockCrew>(
            n, v, [&](int k, int j) { return conj(v(j, k)) * images[k]; }, !all.is_complex,
            [&](int i, int j, W entry) { x(i, j) = convert<T>(entry); });
        return {BSV_OK, this->residual_of(0, n)};
    }
};

} // namespace bsv

cudaError_t bsv_launch_function_retry(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                                      cudaStream_t stream) {
    return bsv::launch_typed_retry<bsv::FunctionRetry>(*batch, needs, batch->a.matrices.rows / 2,
                                                       stream);
}
