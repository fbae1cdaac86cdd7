// The device built-ins that the kernels use, for a C++ compiler that runs them on the CPU.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <cuda_runtime_api.h>
#include <math.h>
#include <utility>

#include "threads.h"

#undef __host__
#undef __device__
#undef __global__
#undef __shared__
#undef __forceinline__
#undef __noinline__
#undef __launch_bounds__
#undef __grid_constant__
#define __host__
#define __device__
#define __global__
#define __shared__ thread_local
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __grid_constant__

inline thread_local uint3 gridDim;
#define threadIdx (uint3{emulated.thread, 0, 0})
#define blockIdx (uint3{emulated.block, 0, 0})
#define blockDim (uint3{emulated.threads, 1, 1})

namespace bsv {
alignas(16) inline thread_local char dynamic[227 * 1024];
}

template <class To, class From>
To bits_as(From value) {
    To bits = {};
    memcpy(&bits, &value, std::min(sizeof bits, sizeof value));
    return bits;
}

inline void __syncwarp() {
    emulate_exchange(0);
}
inline void __syncthreads() {
    emulate_barrier(0);
}
inline int __syncthreads_or(int predicate) {
    return emulate_barrier(predicate);
}
inline unsigned __ballot_sync(unsigned, int predicate) {
    const uint64_t *all = emulate_exchange(predicate != 0);
    unsigned bits = 0;
    for (int lane = 0; lane < 32; lane++)
        bits |= unsigned(all[lane]) << lane;
    return bits;
}
inline int __any_sync(unsigned mask, int predicate) {
    return __ballot_sync(mask, predicate) != 0;
}
inline int __all_sync(unsigned mask, int predicate) {
    return __ballot_sync(mask, !predicate) == 0;
}
template <class V>
V __shfl_sync(unsigned, V value, int lane, int width = 32) {
    const int first = int(emulated.thread % 32) / width * width;
    return bits_as<V>(emulate_exchange(bits_as<uint64_t>(value))[first + (lane & (width - 1))]);
}
template <class V>
V __shfl_xor_sync(unsigned mask, V value, int distance) {
    return __shfl_sync(mask, value, int(emulated.thread) ^ distance);
}

template <class V, class Step>
V atomicAdd(V *address, Step step) {
    return std::exchange(*address, *address + step);
}
inline unsigned __match_any_sync(unsigned, int value) {
    const uint64_t *all = emulate_exchange(bits_as<uint64_t>(value));
    unsigned bits = 0;
    for (int lane = 0; lane < 32; lane++)
        bits |= unsigned(bits_as<int>(all[lane]) == value) << lane;
    return bits;
}
inline int __popc(unsigned x) {
    return __builtin_popcount(x);
}
inline int __ffs(int x) {
    return __builtin_ffs(x);
}
inline unsigned __umulhi(unsigned a, unsigned b) {
    return unsigned(uint64_t(a) * b >> 32);
}
inline int __float_as_int(float x) {
    return bits_as<int>(x);
}
inline float __int_as_float(int x) {
    return bits_as<float>(x);
}
inline int __double2hiint(double x) {
    return int(bits_as<uint64_t>(x) >> 32);
}
inline double __hiloint2double(int high, int low) {
    return bits_as<double>(uint64_t(unsigned(high)) << 32 | unsigned(low));
}
inline double sinpi(double x) {
    return x == rint(x) ? 0 : double(sinl(fmodl(x, 2) * M_PIl));
}
inline double cospi(double x) {
    return x - floor(x) == 0.5 ? 0 : double(cosl(fmodl(x, 2) * M_PIl));
}
inline void sincospi(double x, double *sine, double *cosine) {
    *sine = sinpi(x);
    *cosine = cospi(x);
}

// As on a GPU, these prefer a number to NaN.
template <class A, class B>
std::common_type_t<A, B> min(A a, B b) {
    return a < b || b != b ? a : b;
}
template <class A, class B>
std::common_type_t<A, B> max(A a, B b) {
    return a > b || b != b ? a : b;
}

// The only instructions in assembly estimate y = 1/√x or y = 1/x, and take a denormal x as zero.
template <class R>
R estimate_as(const char *instruction, R x) {
    x = std::fpclassify(x) == FP_SUBNORMAL ? 0 * x : x;
    return 1 / (instruction[2] == 's' ? sqrt(x) : x);
}
#define asm(...) y = estimate_as(#__VA_ARGS__, x)

template <class... Parameters, size_t... INDEX>
void call_kernel(void (*kernel)(Parameters...), void **arguments, std::index_sequence<INDEX...>) {
    kernel(*static_cast<Parameters *>(arguments[INDEX])...);
}

// Dynamic shared memory starts as NaN, so that reading it too early shows.
template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t) {
    if (shared_bytes > sizeof bsv::dynamic)
        return cudaErrorInvalidValue;
    auto call = [&] { call_kernel(kernel, arguments, std::index_sequence_for<Parameters...>()); };
    gridDim = {grid.x, 1, 1};
    for (unsigned index = 0; index < grid.x; index++) {
        memset(bsv::dynamic, 0xFF, shared_bytes);
        emulate_block(
            index, block.x, [](void *own) { (*static_cast<decltype(call) *>(own))(); }, &call);
    }
    return cudaSuccess;
}
template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, Kernel *) {
    return cudaSuccess;
}
template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel *, cudaFuncAttribute, int) {
    return cudaSuccess;
}
