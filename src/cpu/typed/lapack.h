/* Names for the BLAS and LAPACK routines that are the same for all four types. For example,
 * BLAS(gemv) is cblas_dgemv in float64. All matrices are passed in column-major order. */
#pragma once

#include "base/scalar.h"

#include <cblas.h>
#include <lapacke.h>

#if BSV_COMPLEX && BSV_DOUBLE
#define BLAS(name) cblas_z##name
#define LAPACK(name) LAPACKE_z##name##_work
#define LAPACK_UNMQR LAPACKE_zunmqr_work
#define LAPACK_HEEV LAPACKE_zheev_work
#define LAPACK_HEEVD LAPACKE_zheevd_work
#elif BSV_COMPLEX
#define BLAS(name) cblas_c##name
#define LAPACK(name) LAPACKE_c##name##_work
#define LAPACK_UNMQR LAPACKE_cunmqr_work
#define LAPACK_HEEV LAPACKE_cheev_work
#define LAPACK_HEEVD LAPACKE_cheevd_work
#elif BSV_DOUBLE
#define BLAS(name) cblas_d##name
#define LAPACK(name) LAPACKE_d##name##_work
#define LAPACK_UNMQR LAPACKE_dormqr_work
#define LAPACK_HEEV LAPACKE_dsyev_work
#define LAPACK_HEEVD LAPACKE_dsyevd_work
#else
#define BLAS(name) cblas_s##name
#define LAPACK(name) LAPACKE_s##name##_work
#define LAPACK_UNMQR LAPACKE_sormqr_work
#define LAPACK_HEEV LAPACKE_ssyev_work
#define LAPACK_HEEVD LAPACKE_ssyevd_work
#endif

/* IF_COMPLEX keeps its arguments only for a complex type, whose routines take an extra real
 * workspace. BLAS_FACTOR passes a scalar factor, which only the complex routines take by address.
 * The names with WIDE are those of double precision, whatever the precision of this file. */
#if BSV_COMPLEX
#define IF_COMPLEX(...) __VA_ARGS__
#define BLAS_FACTOR(value) (&(scalar){value})
#define LAPACK_ADJOINT 'C'
#define LAPACK_WIDE(name) LAPACKE_z##name##_work
#define BLAS_WIDE_NRM2 cblas_dznrm2
#define WIDE(name) name##_z
#else
#define IF_COMPLEX(...)
#define BLAS_FACTOR(value) (value)
#define LAPACK_ADJOINT 'T'
#define LAPACK_WIDE(name) LAPACKE_d##name##_work
#define BLAS_WIDE_NRM2 cblas_dnrm2
#define WIDE(name) name##_d
#endif
