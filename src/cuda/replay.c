#include "cuda/replay.h"

#include <string.h>

#include "cuda/device/recording.h"

/* Recording a graph costs about as much as this many replays save. */
#ifndef BSV_CALLS_BEFORE_RECORDING
#define BSV_CALLS_BEFORE_RECORDING 8
#endif

/* Making or freeing a graph would end a capture that the caller has under way, in any thread,
 * unless this thread is in CUDA's relaxed mode. */
static void forget(bsv_replay *replay) {
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    if (replay->graph && cudaThreadExchangeStreamCaptureMode(&mode) == cudaSuccess) {
        cudaGraphExecDestroy(replay->graph);
        cudaThreadExchangeStreamCaptureMode(&mode);
    }
    *replay = (bsv_replay){0};
}

/* Returns the entry of the call. A new call takes the place of the least recent one. */
static bsv_replay *find(bsv_replays *replays, const bsv_replay_key *key) {
    bsv_replay *oldest = replays->recent;
    for (bsv_replay *each = replays->recent; each < replays->recent + BSV_MOST_REPLAYS; each++) {
        if (memcmp(&each->key, key, sizeof *key) == 0)
            return each;
        if (each->last_use < oldest->last_use)
            oldest = each;
    }
    forget(oldest);
    oldest->key = *key;
    return oldest;
}

static bsv_code record(bsv_replay *replay, bsv_call_queuer *queue, void *context,
                       bsv_error *error) {
    cudaGraph_t graph = NULL;
    CUDA_TRY(cudaGraphCreate, &graph, 0);
    bsv_record_into(graph);
    bsv_code code = queue(context, &replay->key, error);
    bsv_record_into(NULL);
    if (code == BSV_SUCCESS)
        code = bsv_check_cuda(cudaGraphInstantiateWithFlags(&replay->graph, graph, 0),
                              "cudaGraphInstantiateWithFlags", error);
    cudaGraphDestroy(graph);
    return code;
}

bsv_code bsv_replays_queue(bsv_replays *replays, const bsv_replay_key *key, bsv_call_queuer *queue,
                           void *context, cudaStream_t stream, bsv_error *error) {
    bsv_replay *replay = find(replays, key);
    replay->last_use = ++replays->uses;
    if (++replay->calls <= BSV_CALLS_BEFORE_RECORDING)
        return queue(context, key, error);
    if (!replay->graph) {
        enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
        CUDA_TRY(cudaThreadExchangeStreamCaptureMode, &mode);
        const bsv_code code = record(replay, queue, context, error);
        CUDA_TRY(cudaThreadExchangeStreamCaptureMode, &mode);
        if (code != BSV_SUCCESS) { /* say for lack of memory; a graph would only have saved time */
            *replay = (bsv_replay){0};
            return queue(context, key, error);
        }
    }
    CUDA_TRY(cudaGraphLaunch, replay->graph, stream);
    return BSV_SUCCESS;
}

void bsv_replays_free(bsv_replays *replays) {
    for (int i = 0; i < BSV_MOST_REPLAYS; i++)
        forget(&replays->recent[i]);
}
