#include "cuda/device/recording.h"

static _Thread_local struct {
    cudaGraph_t graph;
    cudaGraphNode_t last;
} recording;

void bsv_record_into(cudaGraph_t graph) {
    recording.graph = graph;
    recording.last = NULL;
}

bool bsv_is_recording(void) {
    return recording.graph;
}

cudaError_t bsv_record_kernel(const struct cudaKernelNodeParams *kernel) {
    cudaGraphNode_t before = recording.last;
    return cudaGraphAddKernelNode(&recording.last, recording.graph, before ? &before : NULL,
                                  before ? 1 : 0, kernel);
}
