// Device arithmetic for the four scalar types: float, double, and Complex of each. Sums of products
// are explicit fused multiply-adds, so that rounding does not depend on what the compiler
// contracts.
#pragma once

#include <cfloat>
#include <cmath>
#include <cuda_runtime.h>
#include <type_traits>

#define BSV_INLINE __device__ __forceinline__
#define BSV_HOST_AND_DEVICE __host__ __device__ __forceinline__

namespace bsv {

template <class R>
struct alignas(2 * sizeof(R)) Complex {
    R re, im;
};

// The real type of a scalar type T, and whether T is complex.
template <class T>
struct Scalar {
    using Real = T;
    static constexpr bool is_complex = false;
};
template <class R>
struct Scalar<Complex<R>> {
    using Real = R;
    static constexpr bool is_complex = true;
};
template <class T>
using RealOf = typename Scalar<T>::Real;

// Constants of a real type. `bias` is that of its exponent. `negligible` is far below eps·‖A‖ for a
// scaled item, yet its square is a normal number.
template <class R>
struct Limits;
template <>
struct Limits<float> {
    static constexpr float epsilon = FLT_EPSILON, least_normal = FLT_MIN, negligible = 0x1p-50F;
    static constexpr int bias = 127;
};
template <>
struct Limits<double> {
    static constexpr double epsilon = DBL_EPSILON, least_normal = DBL_MIN, negligible = 0x1p-200;
    static constexpr int bias = 1023;
};

// Makes a T from its parts. A real T ignores `im`.
template <class T>
BSV_INLINE T make(RealOf<T> re, [[maybe_unused]] RealOf<T> im = 0) {
    if constexpr (Scalar<T>::is_complex)
        return {re, im};
    else
        return re;
}

// Returns NaN, in both parts if T is complex.
template <class T>
BSV_INLINE T not_a_number() {
    return make<T>(NAN, NAN);
}

// real, imag, conj and abs2, which is |x|², take real numbers as well as complex ones.
template <class R>
BSV_INLINE R real(R x) {
    return x;
}
template <class R>
BSV_INLINE R real(Complex<R> x) {
    return x.re;
}
template <class R>
BSV_INLINE R imag(R) {
    return 0;
}
template <class R>
BSV_INLINE R imag(Complex<R> x) {
    return x.im;
}
template <class R>
BSV_INLINE R conj(R x) {
    return x;
}
template <class R>
BSV_INLINE Complex<R> conj(Complex<R> x) {
    return {x.re, -x.im};
}
template <class R>
BSV_INLINE R abs2(R x) {
    return x * x;
}
template <class R>
BSV_INLINE R abs2(Complex<R> x) {
    return fma(x.re, x.re, x.im * x.im);
}

template <class R>
BSV_INLINE Complex<R> operator-(Complex<R> x) {
    return {-x.re, -x.im};
}
template <class R>
BSV_INLINE Complex<R> operator+(Complex<R> a, Complex<R> b) {
    return {a.re + b.re, a.im + b.im};
}
template <class R>
BSV_INLINE Complex<R> operator-(Complex<R> a, Complex<R> b) {
    return a + -b;
}
template <class R>
BSV_INLINE Complex<R> operator*(Complex<R> a, R b) {
    return {a.re * b, a.im * b};
}
template <class R>
BSV_INLINE Complex<R> operator*(Complex<R> a, Complex<R> b) {
    return {fma(a.re, b.re, -(a.im * b.im)), fma(a.re, b.im, a.im * b.re)};
}

// Returns a·b + c.
template <class R>
BSV_INLINE R mul_add(R a, R b, R c) {
    return fma(a, b, c);
}
template <class R>
BSV_INLINE Complex<R> mul_add(Complex<R> a, R b, Complex<R> c) {
    return {fma(a.re, b, c.re), fma(a.im, b, c.im)};
}
template <class R>
BSV_INLINE Complex<R> mul_add(Complex<R> a, Complex<R> b, Complex<R> c) {
    return {fma(-a.im, b.im, fma(a.re, b.re, c.re)), fma(a.im, b.re, fma(a.re, b.im, c.im))};
}

// Returns Re(conj(a)·b) + c.
template <class R>
BSV_INLINE R dot_add(R a, R b, R c) {
    return fma(a, b, c);
}
template <class R>
BSV_INLINE R dot_add(Complex<R> a, Complex<R> b, R c) {
    return fma(a.im, b.im, fma(a.re, b.re, c));
}

// Returns 1/√x to about an ulp, for a normal x only. It corrects the hardware's estimate once, and
// has none of the library's branches for special cases.
BSV_INLINE float inverse_sqrt(float x) {
    float y;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return fma(0.5F * y, fma(-x * y, y, 1.0F), y);
}
BSV_INLINE double inverse_sqrt(double x) {
    double y;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
    const double error = fma(-x * y, y, 1.0);
    return fma(y * error, fma(0.375, error, 0.5), y);
}

// Returns 1/x to about an ulp, for a normal x only. It corrects the hardware's estimate once.
BSV_INLINE float inverse(float x) {
    float y;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return fma(y, fma(-x, y, 1.0F), y);
}
BSV_INLINE double inverse(double x) {
    double y;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
    const double error = fma(-x, y, 1.0);
    return fma(y, fma(error, error, error), y);
}

// Returns the leading 32 bits of x, or of the larger part of a complex x, with all but the exponent
// cleared. These integers order magnitudes, with NaN and Inf on top, so one maximum both screens an
// item and finds its scale.
BSV_INLINE int magnitude_bits(float x) {
    return __float_as_int(x) & 0x7F800000;
}
BSV_INLINE int magnitude_bits(double x) {
    return __double2hiint(x) & 0x7FF00000;
}
template <class R>
BSV_INLINE int magnitude_bits(Complex<R> x) {
    return max(magnitude_bits(x.re), magnitude_bits(x.im));
}

// Returns an integer that is largest for the best pivot. Its high bits are the leading bits of the
// entry's size, and its low bits encode `row` so that the first row wins a tie. ROWS is a power of
// two above every `row`.
template <int ROWS, class T>
BSV_INLINE int pivot_key(T entry, int row) {
    const RealOf<T> size = fabs(real(entry)) + fabs(imag(entry));
    int bits = 0;
    if constexpr (sizeof(size) == 4)
        bits = __float_as_int(size);
    else
        bits = __double2hiint(size);
    return (bits & 0x7FFFFFFF & -ROWS) | (ROWS - 1 - row);
}

// Returns the row that a pivot_key encodes.
template <int ROWS>
BSV_INLINE int row_of_key(int key) {
    return ROWS - 1 - (key & (ROWS - 1));
}

// `factor` is the power of two that takes a magnitude into [1, 2), or as near as normal numbers
// allow, and `inverse` is 1 / factor.
template <class R>
struct Scale {
    R factor, inverse;
    bool finite; // false if the magnitude is NaN or Inf

    // `largest_bits` are the magnitude_bits of the magnitude.
    BSV_INLINE explicit Scale(int largest_bits) {
        constexpr int bias = Limits<R>::bias;
        const int exponent = largest_bits >> (sizeof(R) == 4 ? 23 : 20);
        const int usable = min(max(exponent, 1), 2 * bias - 1);
        factor = from_exponent(2 * bias - usable);
        inverse = from_exponent(usable);
        finite = exponent <= 2 * bias;
    }

    // Returns the power of two that has the exponent `biased`.
    static BSV_INLINE R from_exponent(int biased) {
        if constexpr (sizeof(R) == 4)
            return __int_as_float(biased << 23);
        else
            return __hiloint2double(biased << 20, 0);
    }
};

// Returns the power of two that takes √|diagonal| near 1. Such scales equilibrate a positive
// definite matrix.
template <class R>
BSV_INLINE R root_scale(R diagonal) {
    return Scale<R>(magnitude_bits(diagonal) / 2 + magnitude_bits(R(1)) / 2).factor;
}

// Returns x·r·c for powers of two r and c, with no overflow or underflow on the way.
template <class T>
BSV_INLINE T scaled_by(T x, RealOf<T> r, RealOf<T> c) {
    const bool is_monotonic = (r < 1) == (c < 1);
    return x * (is_monotonic ? r : r * c) * (is_monotonic ? c : 1);
}

// Returns 1/x by a true division, so that x need not be normal as for inverse(). For a complex x,
// |x|² must be within the type's range.
template <class R>
BSV_INLINE R reciprocal(R x) {
    return 1 / x;
}
template <class R>
BSV_INLINE Complex<R> reciprocal(Complex<R> x) {
    return conj(x) * (1 / abs2(x));
}

// Returns 1 / factor for the factor of a Scale, exactly and without a division.
template <class R>
BSV_INLINE R inverse_of_scale(R factor) {
    return Scale<R>(magnitude_bits(factor)).factor;
}

// The same in double precision, in which a product of several scales is safe.
template <class R>
BSV_INLINE double reciprocal_of_scale(R factor) {
    return inverse_of_scale(factor);
}

// Returns |x|, with no overflow or underflow on the way.
template <class R>
BSV_INLINE double magnitude(R x) {
    return fabs(x);
}
BSV_INLINE double magnitude(Complex<float> x) {
    return sqrt(abs2(Complex<double>{x.re, x.im}));
}
BSV_INLINE double magnitude(Complex<double> x) {
    const Scale<double> scale(magnitude_bits(x));
    return sqrt(abs2(x * scale.factor)) * scale.inverse;
}

// Returns |x| faster than magnitude(), for an x whose square neither overflows nor underflows.
template <class R>
BSV_INLINE R modulus(R x) {
    return fabs(x);
}
template <class R>
BSV_INLINE R modulus(Complex<R> x) {
    const R square = abs2(x) + Limits<R>::least_normal;
    return square * inverse_sqrt(square);
}

// Returns |re| + |im|, which is |x| to within a factor of √2.
template <class T>
BSV_INLINE RealOf<T> rough_size(T x) {
    return fabs(real(x)) + fabs(imag(x));
}

template <class V>
BSV_INLINE void exchange_values(V &x, V &y) {
    const V old = x;
    x = y;
    y = old;
}

// Returns the larger of two errors, where NaN is the largest of all.
template <class R>
BSV_INLINE R worse(R a, R b) {
    return a > b || isnan(a) ? a : b;
}

// Returns error / norm, or 0 if there is no error. The zero matrix is solved exactly, and 0/0 must
// not make that a failure.
template <class R>
BSV_INLINE R relative(R error, R norm) {
    return error == 0 ? 0 : error / norm;
}

// Returns the relative error that underflow may cause when a right-hand side of size `given` is
// scaled to the size `scaled`. A residual cannot show this error, as it is computed from the scaled
// right-hand side.
template <class R>
BSV_INLINE double underflow_error(double given, double scaled) {
    return given == 0 ? 0 : Limits<R>::epsilon * (Limits<R>::least_normal / scaled);
}

// The double-precision type for T.
template <class T>
using Wide = std::conditional_t<Scalar<T>::is_complex, Complex<double>, double>;

// Converts x to the precision of To.
template <class To, class From>
BSV_INLINE To convert(From x) {
    return make<To>(RealOf<To>(real(x)), RealOf<To>(imag(x)));
}

// Stores x in the type of `place`, and returns it as it was stored.
template <class T, class W>
BSV_INLINE W store_rounded(T &place, W x) {
    const T rounded = convert<T>(x);
    place = rounded;
    return convert<W>(rounded);
}

// Returns the larger of |re| and |im|, or NaN if either is.
template <class T>
BSV_INLINE double largest_part(T x) {
    return worse(fabs(real(x)), fabs(imag(x)));
}

// Returns the power of two that takes a normal `size` into [1, 2).
BSV_INLINE double unit_scale(double size) {
    return Scale<double>(magnitude_bits(size)).factor;
}

} // namespace bsv
