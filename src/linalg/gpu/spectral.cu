// The first try of a Hermitian matrix function, from the pairs that eigh has found. It allows each
// eigenvalue an error of eps ‖A‖. It leaves an item to the retry if an eigenvalue may then be zero,
// or if the result may have lost half of its digits. A graded matrix may lose only two, as the
// retry would keep them all.
#include "linalg/gpu/spectral.cuh"

#include "cuda/device/grading.cuh"

namespace bsv {

template <class T, class Crew>
struct Composer {
    using Real = RealOf<T>;
    const bsv_crew_batch &batch;
    Crew crew;
    int n;
    T *images;
    Held<T> v, x;

    BSV_HOST_AND_DEVICE Composer(const bsv_crew_batch &batch, Crew crew,
                                 typename Crew::Memory &memory)
        : batch(batch), crew(crew), n(batch.a.matrices.rows), images(memory.template take<T>(n)),
          v(memory.template take_matrix<T>(n, n)), x(memory.template take_matrix<T>(n, n)) {}

    static BSV_INLINE bool takes(const bsv_crew_batch &batch, int64_t item) {
        return batch.task != BSV_EXPONENTIAL || batch.outcomes.status[item] == BSV_PENDING;
    }

    // Whether the entries on the diagonal of A differ widely in size.
    BSV_INLINE bool is_graded(int64_t item) const {
        const Stored<const T> a = matrix_of<const T>(batch.a.matrices, item);
        const auto exponent = [&](int i) { return exponent_of(real(a(i, i))); };
        const int least = reduce_range<Crew>(0, n, Max(), exponent) - BSV_UNEVEN_BITS;
        return reduce_range<Crew>(0, n, Max(), [&](int i) { return int(exponent(i) < least); });
    }

    // The relative error of an exponential is about eps ‖A‖, whatever its images say once they have
    // underflowed. Single precision may lose a third of its digits, as in the series.
    static BSV_INLINE bool is_plain_exponential(double norm, double largest_image) {
        return norm < (IS_DOUBLE<Real> ? 0x1p26 : 0x1p8) &&
               largest_image >= Limits<Real>::least_normal / Limits<Real>::epsilon;
    }

    // Writes the images, and sets their status to BSV_INACCURATE where that is in doubt.
    BSV_INLINE Images map(int64_t item, const Real *values) const {
        const Scale<Real> scale(max(magnitude_bits(values[0]), magnitude_bits(values[n - 1])));
        const double norm = scale.inverse * double(sqrt(reduce_range<Crew>(0, n, Sum(), [&](int k) {
                                return abs2(values[k] * scale.factor);
                            })));
        const double error =
            max(Limits<Real>::epsilon * norm, norm > 0 ? double(Limits<Real>::least_normal) : 0);
        Images own;
        Crew::each_in_turn(0, n, [&](int k) {
            const bsv_eigenvalue eigenvalue = {values[k], error, 4 * batch.uncertainty * norm};
            bsv_image image = image_of<T>(batch, eigenvalue);
            if ((batch.task != BSV_EXPONENTIAL && norm > 0 && bsv_may_be_zero(eigenvalue)) ||
                (image.status != BSV_OK && batch.has_term_sizes))
                image.status = BSV_INACCURATE;
            own.add(image);
            images[k] = make<T>(Real(image.re), Real(image.im));
        });
        Images all = own.template of_crew<Crew>();
        const double if_graded = 256 * Limits<Real>::epsilon;
        double most_error = IS_DOUBLE<Real> ? 0x1p-26 : 0x1p-10;
        if (Crew::any(all.largest_error > if_graded * all.largest) && is_graded(item))
            most_error = if_graded;
        if (batch.task == BSV_EXPONENTIAL && !is_plain_exponential(scale.inverse, all.largest))
            all.status = BSV_INACCURATE;
        const double largest = (IS_DOUBLE<Real> ? DBL_MAX : FLT_MAX) / 4;
        if (all.status == BSV_OK &&
            !(all.largest_error <= most_error * all.largest && all.largest < largest))
            all.status = BSV_INACCURATE;
        return all;
    }

    // Whether the item is for the kernel that follows.
    BSV_INLINE bool is_for_schur(int64_t item, const Real *values) const {
        const bool is_near_identity = batch.task == BSV_LOGARITHM &&
                                      values[0] >= 1 - BSV_NEAR_IDENTITY &&
                                      values[n - 1] <= 1 + BSV_NEAR_IDENTITY;
        if (batch.a.form == BSV_FORM_HERMITIAN || batch.task == BSV_EXPONENTIAL)
            return is_near_identity;
        crew.template load<T>(batch.a.matrices, item, x);
        return !equals_its_adjoint<Crew>(n, x, 1) || is_near_identity;
    }

    BSV_INLINE Verdict solve(int64_t item) const {
        const Real *values = static_cast<const Real *>(batch.pairs.values) + item * n;
        const bool is_taken = takes(batch, item);
        Verdict verdict = {is_taken ? batch.pairs.status[item] : int(BSV_INACCURATE),
                           batch.pairs.residual ? batch.pairs.residual[item] : 0};
        if (is_for_schur(item, values) && verdict.status != BSV_NONFINITE)
            verdict.status = BSV_PENDING;
        if (!Crew::any(verdict.status == BSV_OK))
            return verdict;
        const bsv_matrices result = result_of(batch, 0, n, n);
        const Images all = map(item, values);
        bsv_matrices vectors = result;
        vectors.data = batch.pairs.vectors;
        crew.template load<T>(vectors, item, v);
        const auto scaled = [&](int k, int j) { return conj(v(j, k)) * images[k]; };
        if constexpr (Crew::IS_TINY) {
            if (Crew::any(!is_taken)) // a warp stores all its items
                crew.template load<T>(result, item, x);
            compose<Crew>(is_taken ? n : 0, v, scaled, !all.is_complex,
                          [&](int i, int j, T entry) { x(i, j) = entry; });
            crew.template store<T>(x, result, item);
        } else { // the stores coalesce well enough, which leaves room for the scaled factor
            const Stored<T> stored = matrix_of<T>(result, item);
            Crew::each_entry(n, n, [&](int k, int j) { x(k, j) = scaled(k, j); });
            Crew::sync();
            compose<Crew>(is_taken ? n : 0, v, x, !all.is_complex,
                          [&](int i, int j, T entry) { stored(i, j) = entry; });
        }
        return {verdict.status == BSV_OK ? all.status : verdict.status, verdict.residual};
    }
};

} // namespace bsv

cudaError_t bsv_launch_compose(const bsv_crew_batch *batch, bsv_crew_needs *needs,
                               cudaStream_t stream) {
    using namespace bsv;
    return with_type(batch->a.matrices.type, [&](auto zero) {
        return launch_in_usual_crews<Composer, decltype(zero)>(
            *batch, needs, threads_for_products<decltype(zero)>(batch->a.matrices.rows), stream);
    });
}
