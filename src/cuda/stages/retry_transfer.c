#include "cuda/stages/retry_transfer.h"

#include "cuda/stages/select.h"

/* Pinning more memory than this takes longer than copying the items along with their neighbours. */
#define MOST_PINNED_BYTES (64 * BSV_MIB)

static bsv_code list_retries(const bsv_retry_transfer *transfer, const bsv_batch *resident,
                             int64_t *items, cudaStream_t stream, bsv_error *error) {
    CUDA_TRY(cudaMemsetAsync, transfer->counter, 0, sizeof *transfer->counter, stream);
    CUDA_TRY(bsv_launch_list_retries, resident->status, resident->count, transfer->counter, items,
             stream);
    return BSV_SUCCESS;
}

static bsv_batch lay_out(bsv_retry_transfer *transfer, const bsv_problem *problem, int64_t count,
                         bsv_arena *arena) {
    transfer->items = bsv_arena_take(arena, count, sizeof *transfer->items);
    return bsv_batch_lay_out(problem, count, arena);
}

/* Queues the copying of one array's fetched items. The arguments are those of bsv_item_move. */
static bsv_code move(const bsv_retry_transfer *transfer, const bsv_batch *host, void *whole,
                     void *packed, int64_t item_bytes, bool to_whole, cudaStream_t stream,
                     bsv_error *error) {
    const bsv_item_move items = {transfer->items, host->count, item_bytes, whole, packed, to_whole};
    CUDA_TRY(bsv_launch_move_items, &items, stream);
    return BSV_SUCCESS;
}

bsv_code bsv_retry_fetch(bsv_retry_transfer *transfer, const bsv_problem *problem,
                         const bsv_batch *resident, bsv_batch *host, cudaStream_t stream,
                         bsv_error *error) {
    unsigned long long found = 0;
    *host = (bsv_batch){0};
    if (!transfer->counter)
        CUDA_TRY(cudaMalloc, (void **)&transfer->counter, sizeof *transfer->counter);
    BSV_TRY(list_retries(transfer, resident, NULL, stream, error));
    CUDA_TRY(cudaMemcpyAsync, &found, transfer->counter, sizeof found, cudaMemcpyDefault, stream);
    CUDA_TRY(cudaStreamSynchronize, stream);
    bsv_arena needed = {0};
    lay_out(transfer, problem, (int64_t)found, &needed);
    if (needed.used > MOST_PINNED_BYTES)
        return BSV_SUCCESS;
    if (needed.used > transfer->pinned_bytes) {
        CUDA_TRY(cudaFreeHost, transfer->pinned);
        transfer->pinned = NULL;
        transfer->pinned_bytes = 0;
        CUDA_TRY(cudaMallocHost, &transfer->pinned, (size_t)needed.used);
        transfer->pinned_bytes = needed.used;
    }
    *host = lay_out(transfer, problem, (int64_t)found, &(bsv_arena){.base = transfer->pinned});
    BSV_TRY(list_retries(transfer, resident, transfer->items, stream, error));
    for (BSV_EACH_INPUT(i, problem)) {
        const int64_t bytes = bsv_operand_bytes(problem, i);
        if (problem->operands[i].is_shared)
            CUDA_TRY(cudaMemcpyAsync, host->operands[i], resident->operands[i], (size_t)bytes,
                     cudaMemcpyDefault, stream);
        else
            BSV_TRY(move(transfer, host, resident->operands[i], host->operands[i], bytes, false,
                         stream, error));
    }
    CUDA_TRY(cudaStreamSynchronize, stream);
    return BSV_SUCCESS;
}

bsv_code bsv_retry_return(const bsv_retry_transfer *transfer, const bsv_problem *problem,
                          const bsv_batch *resident, const bsv_batch *host, cudaStream_t stream,
                          bsv_error *error) {
    for (int i = 0; i < problem->result_count; i++)
        BSV_TRY(move(transfer, host, resident->results[i], host->results[i],
                     bsv_result_bytes(problem, i), true, stream, error));
    if (host->residual)
        BSV_TRY(move(transfer, host, resident->residual, host->residual, sizeof(float), true,
                     stream, error));
    BSV_TRY(move(transfer, host, resident->status, host->status, 1, true, stream, error));
    CUDA_TRY(cudaStreamSynchronize, stream);
    return BSV_SUCCESS;
}

void bsv_retry_transfer_free(bsv_retry_transfer *transfer) {
    if (!transfer->counter)
        return;
    cudaFreeHost(transfer->pinned);
    cudaFree(transfer->counter);
}
