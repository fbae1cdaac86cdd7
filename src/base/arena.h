/* Lays out aligned arrays out of one allocation, on the host or a GPU. Run the same layout code
 * twice: without a base to learn the size, then with it. Size and layout cannot disagree. */
#pragma once

#include <assert.h>
#include <stddef.h>

#include "base/size.h"

enum { BSV_ALIGNMENT = 256 };

typedef struct {
    char *base;
    int64_t used;
} bsv_arena;

static inline bsv_arena bsv_arena_at(void *memory) {
    assert(memory);
    return (bsv_arena){.base = memory};
}

static inline void *bsv_arena_take(bsv_arena *arena, int64_t count, int64_t size) {
    void *start = arena->base ? arena->base + arena->used : NULL;
    const int64_t units = bsv_ceil_div(bsv_mul(count, size), BSV_ALIGNMENT);
    arena->used = bsv_add(arena->used, bsv_mul(units, BSV_ALIGNMENT));
    return start;
}
