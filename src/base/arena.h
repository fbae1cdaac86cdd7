/* An arena lays out aligned arrays within one allocation, on the host or on a GPU.
 *
 * The same layout code runs twice: first on an arena without memory, to learn the size, and then on
 * the memory that was allocated. So the size and the layout cannot disagree. */
#pragma once

#include <assert.h>
#include <stddef.h>

#include "base/size.h"

/* Every array starts at a multiple of this many bytes from the base of its arena. */
enum { BSV_ALIGNMENT = 256 };

/* An allocation, and how much of it has been taken. */
typedef struct {
    char *base;   /* NULL while the arena only measures */
    int64_t used; /* in bytes; BSV_TOO_LARGE after an overflow */
} bsv_arena;

/* Returns an empty arena that starts at `memory`, which must not be NULL. */
static inline bsv_arena bsv_arena_at(void *memory) {
    assert(memory);
    return (bsv_arena){.base = memory};
}

/* Takes an array of `count` elements of `size` bytes each. Returns its address, or NULL if the
 * arena only measures. */
#ifdef __clang_analyzer__ /* which would lose track of whether an arena has memory */
void *bsv_arena_take(bsv_arena *arena, int64_t count, int64_t size);
#else
static inline void *bsv_arena_take(bsv_arena *arena, int64_t count, int64_t size) {
    void *start = arena->base ? arena->base + arena->used : NULL;
    const int64_t units = bsv_ceil_div(bsv_mul(count, size), BSV_ALIGNMENT);
    arena->used = bsv_add(arena->used, bsv_mul(units, BSV_ALIGNMENT));
    return start;
}
#endif
