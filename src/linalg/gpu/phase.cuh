// The phase rule of docs/operations.md. It picks one component vₚ of a vector, called the pivot,
// and makes it real and positive:
//
//     v ← v·conj(vₚ) / |vₚ|.
//
// The pivot is the first component that reaches a threshold, or the last one for BSV_PHASE_LAST.
#pragma once

#include "core/options.h"
#include "cuda/device/reduce.cuh"

namespace bsv {

// Returns the smallest |component|² that may be picked, where `largest2` is the largest
// |component|².
template <class Real>
BSV_INLINE Real phase_threshold(bsv_phase rule, Real largest2) {
    return largest2 * (rule == BSV_PHASE_LARGEST ? Real(BSV_PHASE_TIE * BSV_PHASE_TIE)
                                                 : Limits<Real>::epsilon);
}

// The change of phase for one vector.
template <class T>
struct Phase {
    int pivot;           // the index of the component that becomes real and positive
    T turn;              // the factor of modulus 1 that multiplies the vector
    RealOf<T> magnitude; // replaces the pivot, so that rounding leaves it no imaginary part

    // Takes the pivot's index and value.
    BSV_INLINE Phase(int index, T component) : pivot(index) {
        if constexpr (Scalar<T>::is_complex) {
            const RealOf<T> normalizer = inverse_sqrt(abs2(component));
            turn = conj(component) * normalizer;
            magnitude = abs2(component) * normalizer;
        } else {
            turn = copysign(T(1), component);
            magnitude = fabs(component);
        }
    }

    // Returns the new value of the component at `index`.
    BSV_INLINE T turned(int index, T component) const {
        return index == pivot ? make<T>(magnitude) : component * turn;
    }
};

// Finds the phase of a vector in one lane's registers. The squares of its components must not
// overflow.
template <class T, int SIZE>
BSV_INLINE Phase<T> find_phase(bsv_phase rule, const T (&vector)[SIZE]) {
    RealOf<T> largest2 = 0;
#pragma unroll
    for (int i = 0; i < SIZE; i++)
        largest2 = max(largest2, abs2(vector[i]));
    const RealOf<T> threshold = phase_threshold(rule, largest2);
    int pivot = -1;
    T component = make<T>(1);
#pragma unroll
    for (int i = 0; i < SIZE; i++)
        if (abs2(vector[i]) >= threshold && (pivot < 0 || rule == BSV_PHASE_LAST)) {
            pivot = i;
            component = vector[i];
        }
    return {max(pivot, 0), component};
}

// Finds the phase of a unit vector in double precision, which will be stored with parts of the type
// Real. One thread calls it.
template <class Real, class W>
BSV_INLINE Phase<W> find_wide_phase(bsv_phase rule, int length, const W *vector) {
    double largest2 = 0;
    for (int i = 0; i < length; i++)
        largest2 = max(largest2, abs2(vector[i]));
    const double threshold = largest2 * phase_threshold(rule, Real(1));
    int pivot = -1;
    for (int i = 0; i < length; i++)
        if (abs2(vector[i]) >= threshold && (pivot < 0 || rule == BSV_PHASE_LAST))
            pivot = i;
    return {max(pivot, 0), vector[max(pivot, 0)]};
}

// Finds the phase of a vector whose components vector(i) may have any magnitude. The whole warp
// must call it.
template <class T, class Vector>
BSV_INLINE Phase<T> find_phase(bsv_phase rule, int length, Vector vector) {
    int bits = 0;
    for (int i = int(threadIdx.x % WARP); i < length; i += WARP)
        bits = max(bits, magnitude_bits(vector(i)));
    const Scale<RealOf<T>> scale(group_reduce<WARP>(bits, Max()));
    RealOf<T> largest2 = 0;
    for (int i = int(threadIdx.x % WARP); i < length; i += WARP)
        largest2 = max(largest2, abs2(vector(i) * scale.factor));
    const RealOf<T> threshold = phase_threshold(rule, group_reduce<WARP>(largest2, Max()));
    int first = length - 1, last = 0;
    for (int i = int(threadIdx.x % WARP); i < length; i += WARP)
        if (abs2(vector(i) * scale.factor) >= threshold) {
            first = min(first, i);
            last = i;
        }
    const int pivot =
        rule == BSV_PHASE_LAST ? group_reduce<WARP>(last, Max()) : group_reduce<WARP>(first, Min());
    Phase<T> phase(pivot, vector(pivot) * scale.factor);
    phase.magnitude *= scale.inverse;
    return phase;
}

} // namespace bsv
