/* Launchers that find the items of a batch that need the retry, and copy them. All arrays are on
 * the GPU or in pinned memory. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Adds the number of items that need the retry to `*found`, which must be on the GPU. Unless
 * `items` is NULL, it also writes their indices there, in no particular order. */
cudaError_t bsv_launch_list_retries(const uint8_t *status, int64_t count, unsigned long long *found,
                                    int64_t *items, cudaStream_t stream);

/* A copy of selected items between the array of a whole batch and an array of just those items. */
typedef struct {
    const int64_t *items; /* the index in `whole` of each of the `count` selected items */
    int64_t count, item_bytes;
    void *whole, *packed;
    bool to_whole; /* the direction: from `packed` to `whole`, or else the reverse */
} bsv_item_move;

/* Queues the copy that `move` describes. */
cudaError_t bsv_launch_move_items(const bsv_item_move *move, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
