/* Random numbers as a function of their position, so that any part of a batch can be made alone. */
#pragma once

#include <stdint.h>

#if defined(__CUDACC__) || defined(__CUDA__)
#define BSV_ANYWHERE static inline __attribute__((host, device))
#else
#define BSV_ANYWHERE static inline
#endif

/* The output function of the SplitMix64 generator. */
BSV_ANYWHERE uint64_t bsv_random_bits(uint64_t key, uint64_t position) {
    uint64_t bits = key + (position + 1) * UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

/* Uniform in [-1, 1). */
BSV_ANYWHERE double bsv_random_uniform(uint64_t key, uint64_t position) {
    return (double)(int64_t)(bsv_random_bits(key, position) >> 11) * 0x1p-52 - 1;
}
