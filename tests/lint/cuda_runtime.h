// Declares the device built-ins that the kernels use, for clang-tidy alone.
#pragma once

#include <cmath>
#include <cuda_runtime_api.h>

#undef __host__
#undef __device__
#undef __global__
#undef __shared__
#undef __forceinline__
#undef __noinline__
#undef __launch_bounds__
#undef __grid_constant__
#define __grid_constant__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)

extern const __device__ uint3 threadIdx, blockIdx, blockDim, gridDim;

__device__ void __syncwarp();
__device__ int __syncthreads_or(int predicate);
__device__ int __all_sync(unsigned mask, int predicate);
__device__ unsigned __ballot_sync(unsigned mask, int predicate);
__device__ int __ffs(int x);
__device__ int __popc(unsigned x);
__device__ unsigned __match_any_sync(unsigned mask, int value);
__device__ int __any_sync(unsigned mask, int predicate);
template <class V>
__device__ V __shfl_sync(unsigned mask, V value, int lane, int width = 32);
template <class V>
__device__ V __shfl_xor_sync(unsigned mask, V value, int distance);

__device__ int __reduce_max_sync(unsigned mask, int value);
__device__ void sincospi(double x, double *sine, double *cosine);
__device__ void *memcpy(void *to, const void *from, size_t bytes);
__device__ double atan2(double y, double x);
__device__ double pow(double x, double y);
__device__ double exp(double x);
__device__ double ldexp(double x, int power);
__device__ int ilogb(double x);
__device__ double sinpi(double x);
__device__ double cospi(double x);
template <class V, class Step>
__device__ V atomicAdd(V *address, Step step);
__device__ unsigned __umulhi(unsigned a, unsigned b);
__device__ int __float_as_int(float x);
__device__ float __int_as_float(int x);
__device__ int __double2hiint(double x);
__device__ double __hiloint2double(int high, int low);

#define DECLARE_MATH(R)                                                                            \
    __device__ R fma(R, R, R);                                                                     \
    __device__ R fabs(R);                                                                          \
    __device__ R rint(R);                                                                          \
    __device__ R fmax(R, R);                                                                       \
    __device__ R fmin(R, R);                                                                       \
    __device__ R erfc(R);                                                                          \
    __device__ R log(R);                                                                           \
    __device__ R logb(R);                                                                          \
    __device__ R sqrt(R);                                                                          \
    __device__ R copysign(R, R);                                                                   \
    __device__ bool isnan(R);                                                                      \
    __device__ bool isfinite(R)
DECLARE_MATH(float);
DECLARE_MATH(double);
template <class V>
__device__ V min(V a, V b);
template <class V>
__device__ V max(V a, V b);

template <class Kernel>
cudaError_t cudaLaunchKernel(Kernel *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                             cudaStream_t stream);
template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Kernel *kernel);
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute attribute, int value);
