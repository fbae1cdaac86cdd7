// What the first try and the retry of a Hermitian matrix function share. As in
// linalg/wide/spectral.h,
//
//     f(A) = V f(Λ) Vᴴ.
#pragma once

#include "cuda/device/crew_launch.cuh"
#include "linalg/gpu/function_kernels.h"
#include "linalg/images.h"

namespace bsv {

template <class T>
BSV_INLINE bsv_image image_of(const bsv_crew_batch &batch, bsv_eigenvalue eigenvalue) {
    if (batch.task == BSV_LOGARITHM)
        return bsv_logarithm_of(eigenvalue, Scalar<T>::is_complex);
    if (batch.task == BSV_EXPONENTIAL)
        return bsv_exponential_of(eigenvalue);
    if (batch.task == BSV_ROOT)
        return bsv_root_of(eigenvalue, Scalar<T>::is_complex);
    return bsv_power_of(eigenvalue, batch.options.power);
}

// What the images of an item have in common.
struct Images {
    int status = BSV_OK; // the highest
    int is_complex = false;
    double largest = 0, largest_error = 0;

    BSV_INLINE void add(bsv_image image) {
        status = max(status, int(image.status));
        is_complex |= image.im != 0;
        largest = worse(largest, fabs(image.re) + fabs(image.im));
        largest_error = worse(largest_error, image.error);
    }

    template <class Crew>
    BSV_INLINE Images of_crew() const {
        return {Crew::reduce(status, Max()), Crew::reduce(is_complex, Max()),
                Crew::reduce(largest, Worst()), Crew::reduce(largest_error, Worst())};
    }
};

// Calls put(i, j, xᵢⱼ) for each entry of X = V `scaled`, where scaled(k, j) is image k times
// conj(v(j, k)). X is made exactly Hermitian if the images are real.
template <class Crew, class W, class Scaled, class Put>
BSV_INLINE void compose(int n, Held<W> v, Scaled scaled, bool is_hermitian, Put put) {
    multiply<Crew>(
        n, n, n, v, scaled,
        [&](int i, int j, W entry) {
            if (!is_hermitian || i >= j)
                put(i, j, is_hermitian && i == j ? make<W>(real(entry)) : entry);
            if (is_hermitian && i > j)
                put(j, i, conj(entry));
        },
        is_hermitian);
}

} // namespace bsv
