#include "linalg/gpu/frontal_layout.h"

bsv_code bsv_frontal_lay_out(const bsv_gpu_context *context, bsv_type type, int halves,
                             int64_t matrices, bsv_frontal_batch *batch, bsv_arena *arena,
                             bsv_error *error) {
    const bsv_pattern *pattern = context->problem->pattern;
    const bsv_front_tree *host = &context->problem->analysis->tree;
    bsv_front_tree *tree = &batch->tree;
    const int64_t index = sizeof(int32_t), below = host->below_count * index,
                  rows = pattern->rows * index;
    const struct {
        const void *from;
        int64_t bytes;
        void *to;
    } arrays[] = {
        {host->levels, host->level_count * (int64_t)sizeof(bsv_level), &tree->levels},
        {host->fronts, host->front_count * (int64_t)sizeof(bsv_front), &tree->fronts},
        {host->children, host->front_count * index, &tree->children},
        {host->places, below, &tree->places},
        {host->parent_rows, below, &tree->parent_rows},
        {host->source_start, rows + below + index, &tree->source_start},
        {host->sources, below, &tree->sources},
        {host->slot, pattern->count * index, &tree->slot},
        {host->targets, pattern->count * index, &tree->targets},
        {host->entry_start, rows + index, &tree->entry_start},
        {host->row_place, rows, &tree->row_place},
        {host->column_place, rows, &tree->column_place},
    };
    *tree = *host;
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        BSV_TRY(bsv_gpu_upload(context, arrays[i].from, arrays[i].bytes, arrays[i].to, error));
    batch->halves = halves;
    batch->factors =
        bsv_arena_take(arena, bsv_mul(matrices, halves * host->half_factors), bsv_type_size(type));
    batch->updates =
        bsv_arena_take(arena, bsv_mul(matrices, halves * host->half_updates), bsv_type_size(type));
    return BSV_SUCCESS;
}

/* Few warps wait least for each other, but there must be enough to fill the GPU. */
int bsv_frontal_threads(const bsv_front_tree *tree, int64_t vectors) {
    enum { ENOUGH_THREADS = 1 << 17, ENTRIES_PER_THREAD = 32, MOST_THREADS = 1024 };
    int threads = 64;
    while (threads < MOST_THREADS && threads < ENOUGH_THREADS / vectors &&
           threads < tree->half_factors / ENTRIES_PER_THREAD)
        threads *= 2;
    return threads;
}
