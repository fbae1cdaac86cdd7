#include "run/pending.h"

#include <stdlib.h>

#include "base/system.h"

bsv_code bsv_pending_add(bsv_pending *pending, bsv_block block, bsv_error *error) {
    const bsv_pending_run *last = pending->runs ? &pending->runs[pending->run_count - 1] : NULL;
    if (!last || last->first + (pending->items - last->number) != block.first) {
        if (!last || pending->run_count == pending->capacity) {
            pending->capacity = 2 * pending->capacity + 16;
            void *grown = reallocarray(pending->runs, (size_t)pending->capacity, sizeof *last);
            if (!grown)
                return BSV_OUT_OF_MEMORY(error);
            pending->runs = grown;
        }
        pending->runs[pending->run_count++] = (bsv_pending_run){block.first, pending->items};
    }
    pending->items += block.count;
    return BSV_SUCCESS;
}

void bsv_pending_free(bsv_pending *pending) {
    free(pending->runs);
}

bsv_code bsv_pending_share(const bsv_world *world, bsv_pending *pending, bsv_error *error) {
    int64_t sizes[] = {pending->items, pending->run_count};
    bsv_world_broadcast(world, sizes, sizeof sizes);
    const int64_t bytes = sizes[1] * (int64_t)sizeof *pending->runs;
    if (bytes == 0)
        return BSV_SUCCESS;
    bsv_code code = BSV_SUCCESS;
    if (world->rank != 0) {
        *pending = (bsv_pending){sizes[0], sizes[1], .capacity = sizes[1]};
        code = bsv_allocate(bytes, (void **)&pending->runs, error);
    }
    BSV_TRY(bsv_world_agree(world, code, error));
    bsv_world_broadcast(world, pending->runs, (size_t)bytes);
    return BSV_SUCCESS;
}

bsv_block bsv_pending_locate(const bsv_pending *pending, bsv_block numbers) {
    int64_t low = 0, high = pending->run_count;
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        if (pending->runs[middle].number <= numbers.first)
            low = middle;
        else
            high = middle;
    }
    const bsv_pending_run *run = &pending->runs[low];
    const int64_t end = high < pending->run_count ? run[1].number : pending->items;
    return (bsv_block){run->first + (numbers.first - run->number),
                       bsv_min(numbers.count, end - numbers.first)};
}
