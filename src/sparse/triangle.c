#include "sparse/triangle.h"

#include <stdlib.h>

#include "base/system.h"

/* A long sum is cut into tasks of about this many terms, each of which runs as soon as its inputs
 * are ready. That keeps the last task short, which is the one that the next level waits for. */
enum { TERMS_PER_TASK = 8 };

bsv_code bsv_triangle_transpose(const bsv_triangle *triangle, bsv_triangle *transposed,
                                bsv_error *error) {
    const int32_t n = triangle->n, count = triangle->start[n];
    *transposed = (bsv_triangle){n, bsv_indices(n + 1), bsv_indices(count), bsv_indices(count)};
    if (!transposed->start || !transposed->index || !transposed->slot)
        return BSV_OUT_OF_MEMORY(error);
    bsv_transpose(n, n, triangle->start, triangle->index, transposed->start, transposed->index,
                  transposed->slot);
    for (int32_t at = 0; triangle->slot && at < count; at++)
        transposed->slot[at] = triangle->slot[transposed->slot[at]];
    return BSV_SUCCESS;
}

void bsv_triangle_free(bsv_triangle *triangle) {
    free(triangle->start);
    free(triangle->index);
    free(triangle->slot);
}

bsv_code bsv_steps_begin(bsv_steps_builder *builder, bsv_steps *steps, int64_t most_tasks,
                         int64_t most_terms, bsv_error *error) {
    *builder = (bsv_steps_builder){steps, bsv_indices(most_tasks)};
    if (!builder->level)
        return BSV_OUT_OF_MEMORY(error);
    BSV_TRY(bsv_allocate(most_tasks * (int64_t)sizeof(bsv_task), (void **)&steps->tasks, error));
    return bsv_allocate(most_terms * (int64_t)sizeof(bsv_term), (void **)&steps->terms, error);
}

void bsv_steps_add(bsv_steps_builder *builder, int32_t level, int32_t target, int32_t scale,
                   int64_t first_term) {
    bsv_steps *steps = builder->steps;
    if (steps->term_count == first_term && scale == BSV_NO_SCALE)
        return;
    builder->level[steps->task_count] = level;
    steps->tasks[steps->task_count++] =
        (bsv_task){target, scale, (uint32_t)first_term, (uint32_t)(steps->term_count - first_term)};
    steps->levels = (int32_t)bsv_max(steps->levels, level + 1);
}

static bsv_code sort_by_level(const bsv_steps_builder *builder, bsv_error *error) {
    bsv_steps *steps = builder->steps;
    int32_t *start = steps->level_start = bsv_indices(steps->levels + 2);
    if (!start)
        return BSV_OUT_OF_MEMORY(error);
    bsv_task *sorted = NULL;
    BSV_TRY(bsv_allocate(steps->task_count * (int64_t)sizeof *sorted, (void **)&sorted, error));
    /* A counting sort. The counts are stored one place further on than usual, so that each start
     * ends up in its own place once filling has advanced it. */
    for (int32_t task = 0; task < steps->task_count; task++)
        start[builder->level[task] + 2]++;
    bsv_counts_to_starts(start + 1, steps->levels);
    for (int32_t task = 0; task < steps->task_count; task++)
        sorted[start[builder->level[task] + 1]++] = steps->tasks[task];
    free(steps->tasks);
    steps->tasks = sorted;
    return BSV_SUCCESS;
}

bsv_code bsv_steps_finish(bsv_steps_builder *builder, bsv_code code, bsv_error *error) {
    if (code == BSV_SUCCESS)
        code = sort_by_level(builder, error);
    free(builder->level);
    return code;
}

static int compare_keys(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Adds the tasks that compute y[i], with the terms in the order in which their inputs become ready.
 * ready[j] is the first level that may read y[j]. Returns the first level that may read y[i]. */
static int32_t add_list(bsv_steps_builder *builder, const bsv_triangle *triangle, int32_t i,
                        int32_t scale, const int32_t *ready) {
    bsv_steps *steps = builder->steps;
    const int32_t first = triangle->start[i], length = triangle->start[i + 1] - first;
    uint64_t *keys = steps->terms + steps->term_count; /* each is replaced by its term */
    for (int32_t t = 0; t < length; t++)
        keys[t] = (uint64_t)ready[triangle->index[first + t]] << 32 | (uint32_t)(first + t);
    qsort(keys, (size_t)length, sizeof *keys, compare_keys);

    int64_t first_term = steps->term_count;
    int32_t level = 0;
    for (int32_t t = 0; t < length; t++) {
        const int32_t at = (int32_t)(keys[t] & UINT32_MAX), available = (int32_t)(keys[t] >> 32);
        if (available > level && steps->term_count - first_term >= TERMS_PER_TASK) {
            bsv_steps_add(builder, level, i, BSV_NO_SCALE, first_term);
            first_term = steps->term_count;
        }
        level = available;
        steps->terms[steps->term_count++] =
            bsv_make_term(triangle->slot[at], triangle->index[at], 1);
    }
    bsv_steps_add(builder, level, i, scale, first_term);
    return length == 0 && scale == BSV_NO_SCALE ? 0 : level + 1;
}

bsv_code bsv_triangle_solve_steps(const bsv_triangle *triangle, bool forward, int32_t pivots,
                                  bsv_steps *steps, bsv_error *error) {
    const int32_t n = triangle->n, count = triangle->start[n];
    int32_t *ready = bsv_indices(n);
    if (!ready)
        return BSV_OUT_OF_MEMORY(error);
    bsv_steps_builder builder;
    const bsv_code code =
        bsv_steps_begin(&builder, steps, n + count / TERMS_PER_TASK, count, error);
    for (int32_t k = 0; code == BSV_SUCCESS && k < n; k++) {
        const int32_t i = forward ? k : n - 1 - k;
        ready[i] = add_list(&builder, triangle, i, pivots < 0 ? BSV_NO_SCALE : pivots + i, ready);
    }
    free(ready);
    return bsv_steps_finish(&builder, code, error);
}
