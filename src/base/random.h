/* Random numbers that are a function of a key and a position, so that any part of a batch can be
 * generated on its own:
 *
 *     bits = mix(key + (position + 1)·γ),   where γ is 2⁶⁴ divided by the golden ratio.
 *
 * This is the SplitMix64 generator, after Steele, Lea and Flood, "Fast splittable pseudorandom
 * number generators", OOPSLA 2014. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/anywhere.h"

/* Returns the 64 random bits at `position` in the sequence that `key` selects. */
BSV_ANYWHERE uint64_t bsv_random_bits(uint64_t key, uint64_t position) {
    uint64_t bits = key + (position + 1) * UINT64_C(0x9E3779B97F4A7C15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
    return bits ^ bits >> 31;
}

/* Returns the number at `position` in the sequence that `key` selects, uniform in [-1, 1). */
BSV_ANYWHERE double bsv_random_uniform(uint64_t key, uint64_t position) {
    return (double)(int64_t)(bsv_random_bits(key, position) >> 11) * 0x1p-52 - 1;
}

/* Changes `*hash` by `bytes` bytes of `data`. Outputs record such hashes, so this never changes. */
static inline void bsv_mix(uint64_t *hash, const void *data, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)data + at, (size_t)(bytes - at < 8 ? bytes - at : 8));
        *hash = bsv_random_bits(*hash, word);
    }
}
