/* The product of two small matrices, for which BLAS spends most of its time in copying. Each tile
 * of the result stays in registers. At an edge, a tile repeats rows or columns that it has already.
 */
#include "linalg/small/padded.h"

enum { TILE_COLUMNS = 4 };

/* Computes the tile whose two packs start at the rows `upper` and `lower`, and whose columns start
 * at `first`. */
static inline void multiply_tile(bsv_product job, int64_t upper, int64_t lower, int64_t first) {
    const scalar *a = job.a, *b[TILE_COLUMNS];
    scalar *c[TILE_COLUMNS];
    pack above[TILE_COLUMNS], below[TILE_COLUMNS];
#pragma GCC unroll 4
    for (int j = 0; j < TILE_COLUMNS; j++) {
        b[j] = (const scalar *)job.b + bsv_min(first + j, job.n - 1) * job.k;
        c[j] = (scalar *)job.c + bsv_min(first + j, job.n - 1) * job.m;
        above[j] = below[j] = (pack){0};
    }
    for (int64_t k = 0; k < job.k; k++, a += job.m) {
#pragma GCC unroll 4
        for (int j = 0; j < TILE_COLUMNS; j++) {
            above[j] += times(b[j][k], *(const pack *)(a + upper));
            below[j] += times(b[j][k], *(const pack *)(a + lower));
        }
    }
#pragma GCC unroll 4
    for (int j = 0; j < TILE_COLUMNS; j++) {
        if (job.keep != 0) {
            above[j] -= job.keep * *(const pack *)(c[j] + upper);
            below[j] -= job.keep * *(const pack *)(c[j] + lower);
        }
    }
#pragma GCC unroll 4
    for (int j = 0; j < TILE_COLUMNS; j++) {
        *(pack *)(c[j] + upper) = above[j];
        *(pack *)(c[j] + lower) = below[j];
    }
}

/* The tiles are counted from the end, so that a last pack that overlaps the one before it is in the
 * same tile. */
void FOR_THIS_SET(bsv_small_product)(const bsv_product *given) {
    const bsv_product job = *given;
    for (int64_t first = 0; first < job.n; first += TILE_COLUMNS)
        for (int64_t last = packs_for(job.m) - 1; last >= 0; last -= 2)
            multiply_tile(job, bsv_max(last - 1, 0) * PER_PACK,
                          bsv_min(last * PER_PACK, job.m - PER_PACK), first);
}
