/* A CUDA graph with two solves: inverse iteration for the lowest mode of many chains of springs.
 * The graph is captured once, outlives its plan, and is then replayed with no further call of ours.
 */
#include <batchsolve.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1000, N = 8, REPLAYS = 10 };

static double stiffness[COUNT][N][N], modes[2][COUNT][N];
static uint8_t statuses[COUNT];
static bsv_error error;

static void require(cudaError_t status) {
    if (status != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

static void check(bsv_code code) {
    if (code != BSV_SUCCESS) {
        fprintf(stderr, "batchsolve: %s\n", error.message);
        exit(1);
    }
}

static void *on_gpu(size_t bytes) {
    void *memory = NULL;
    require(cudaMalloc(&memory, bytes));
    return memory;
}

/* The springs of chain k have the stiffness 1 + k / COUNT. */
static void fill(void) {
    for (int item = 0; item < COUNT; item++)
        for (int i = 0; i < N; i++) {
            const double spring = 1 + (double)item / COUNT;
            stiffness[item][i][i] = 2 * spring;
            if (i > 0)
                stiffness[item][i][i - 1] = stiffness[item][i - 1][i] = -spring;
            modes[0][item][i] = 1;
        }
}

static void bind_vectors(bsv_plan *plan, const double *b, double *x) {
    const int64_t shape[] = {COUNT, N};
    check(bsv_plan_bind(plan, "b", b, BSV_FLOAT64, 2, shape, NULL, &error));
    check(bsv_plan_bind(plan, "x", x, BSV_FLOAT64, 2, shape, NULL, &error));
}

int main(void) {
    fill();
    double *a = on_gpu(sizeof stiffness), *even = on_gpu(sizeof modes);
    double *odd = even + (size_t)COUNT * N;
    uint8_t *status = on_gpu(sizeof statuses);
    cudaStream_t stream;
    require(cudaStreamCreate(&stream));
    require(cudaMemcpyAsync(a, stiffness, sizeof stiffness, cudaMemcpyDefault, stream));
    require(cudaMemcpyAsync(even, modes, sizeof modes, cudaMemcpyDefault, stream));

    bsv_plan *plan = NULL;
    int64_t bytes = 0;
    const int64_t shape[] = {COUNT, N, N};
    check(bsv_plan_create(&plan, "solve", NULL, &error));
    check(bsv_plan_bind(plan, "A", a, BSV_FLOAT64, 3, shape, NULL, &error));
    check(bsv_plan_bind(plan, "status", status, BSV_UINT8, 1, shape, NULL, &error));
    bind_vectors(plan, even, odd);
    check(bsv_plan_workspace(plan, &bytes, &error));
    void *workspace = on_gpu((size_t)bytes);

    cudaGraph_t graph;
    cudaGraphExec_t replay;
    require(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    check(bsv_plan_enqueue(plan, stream, workspace, bytes, &error));
    bind_vectors(plan, odd, even);
    check(bsv_plan_enqueue(plan, stream, workspace, bytes, &error));
    require(cudaStreamEndCapture(stream, &graph));
    require(cudaGraphInstantiate(&replay, graph, 0));
    bsv_plan_destroy(plan);

    for (int i = 0; i < REPLAYS; i++)
        require(cudaGraphLaunch(replay, stream));
    require(cudaMemcpyAsync(modes, even, sizeof modes, cudaMemcpyDefault, stream));
    require(cudaMemcpyAsync(statuses, status, sizeof statuses, cudaMemcpyDefault, stream));
    require(cudaStreamSynchronize(stream));
    /* A failure in an earlier solve would have left NaN, and so would show in the last status. */
    for (int item = 0; item < COUNT; item += COUNT / 2)
        printf("chain %d is %s, and its lowest eigenvalue is %.6f\n", item,
               bsv_status_name(statuses[item]), modes[1][item][0] / modes[0][item][0]);

    require(cudaGraphExecDestroy(replay));
    require(cudaGraphDestroy(graph));
    void *arrays[] = {a, even, status, workspace};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        require(cudaFree(arrays[i]));
    require(cudaStreamDestroy(stream));
    return 0;
}
