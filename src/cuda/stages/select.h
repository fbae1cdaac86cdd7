/* Launchers that find the items of a batch that are left to the retry, and move them. All pointers
 * are on the GPU, or in pinned memory. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets `*flag` to 1 if there is any. */
cudaError_t bsv_launch_find_retries(const uint8_t *status, int64_t count, int *flag,
                                    cudaStream_t stream);

/* Adds their number to `*found`, which is on the GPU, and lists them in no order unless `items` is
 * NULL. */
cudaError_t bsv_launch_list_retries(const uint8_t *status, int64_t count, unsigned long long *found,
                                    int64_t *items, cudaStream_t stream);

typedef struct {
    const int64_t *items; /* their places in `whole` */
    int64_t count, item_bytes;
    void *whole, *packed;
    bool to_whole;
} bsv_item_move;

cudaError_t bsv_launch_move_items(const bsv_item_move *move, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
