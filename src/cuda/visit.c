#include "cuda/visit.h"

#include "cuda/kernels/doubts.h"

/* More would take longer to pin than to copy with their neighbours. */
#define MOST_PINNED_BYTES (64 * BSV_MIB)

static bsv_code list_doubts(const bsv_visit *visit, const bsv_batch *resident, int64_t *items,
                            cudaStream_t stream, bsv_error *error) {
    CUDA_TRY(cudaMemsetAsync, visit->counter, 0, sizeof *visit->counter, stream);
    CUDA_TRY(bsv_launch_list_doubts, resident->status, resident->count, visit->counter, items,
             stream);
    return BSV_SUCCESS;
}

static bsv_batch carve(bsv_visit *visit, const bsv_problem *problem, int64_t count,
                       bsv_arena *arena) {
    visit->items = bsv_arena_take(arena, count, sizeof *visit->items);
    return bsv_batch_carve(problem, count, arena);
}

static bsv_code move(const bsv_visit *visit, const bsv_batch *host, void *whole, void *packed,
                     int64_t item_bytes, bool to_whole, cudaStream_t stream, bsv_error *error) {
    const bsv_item_move items = {visit->items, host->count, item_bytes, whole, packed, to_whole};
    CUDA_TRY(bsv_launch_move_items, &items, stream);
    return BSV_SUCCESS;
}

bsv_code bsv_visit_fetch(bsv_visit *visit, const bsv_problem *problem, const bsv_batch *resident,
                         bsv_batch *host, cudaStream_t stream, bsv_error *error) {
    unsigned long long found = 0;
    *host = (bsv_batch){0};
    BSV_TRY(list_doubts(visit, resident, NULL, stream, error));
    CUDA_TRY(cudaMemcpyAsync, &found, visit->counter, sizeof found, cudaMemcpyDefault, stream);
    CUDA_TRY(cudaStreamSynchronize, stream);
    bsv_arena needed = {0};
    carve(visit, problem, (int64_t)found, &needed);
    if (needed.used > MOST_PINNED_BYTES)
        return BSV_SUCCESS;
    if (needed.used > visit->pinned_bytes) {
        bsv_visit_free(visit);
        CUDA_TRY(cudaMallocHost, &visit->pinned, (size_t)needed.used);
        visit->pinned_bytes = needed.used;
    }
    *host = carve(visit, problem, (int64_t)found, &(bsv_arena){.base = visit->pinned});
    BSV_TRY(list_doubts(visit, resident, visit->items, stream, error));
    for (int i = 0; i < problem->operand_count; i++) {
        const int64_t bytes = bsv_operand_bytes(problem, i);
        if (problem->operands[i].is_shared)
            CUDA_TRY(cudaMemcpyAsync, host->operands[i], resident->operands[i], (size_t)bytes,
                     cudaMemcpyDefault, stream);
        else
            BSV_TRY(move(visit, host, resident->operands[i], host->operands[i], bytes, false,
                         stream, error));
    }
    CUDA_TRY(cudaStreamSynchronize, stream);
    return BSV_SUCCESS;
}

bsv_code bsv_visit_return(const bsv_visit *visit, const bsv_problem *problem,
                          const bsv_batch *resident, const bsv_batch *host, cudaStream_t stream,
                          bsv_error *error) {
    for (int i = 0; i < problem->result_count; i++)
        BSV_TRY(move(visit, host, resident->results[i], host->results[i],
                     bsv_result_bytes(problem, i), true, stream, error));
    if (host->residual)
        BSV_TRY(move(visit, host, resident->residual, host->residual, sizeof(float), true, stream,
                     error));
    BSV_TRY(move(visit, host, resident->status, host->status, 1, true, stream, error));
    CUDA_TRY(cudaStreamSynchronize, stream);
    return BSV_SUCCESS;
}

void bsv_visit_free(bsv_visit *visit) {
    cudaFreeHost(visit->pinned);
    visit->pinned = NULL;
    visit->pinned_bytes = 0;
}
