/* Complex eigh on GPU memory: the levels of a spin 3/2 in a unit field, for many directions. */
#include <batchsolve.h>
#include <complex.h>
#include <cuda_runtime_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 10000, N = 4 };

static float complex matrices[COUNT][N][N];
static float levels[COUNT][N];
static uint8_t statuses[COUNT];

static void require(cudaError_t status) {
    if (status != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

static void *on_gpu(size_t bytes) {
    void *memory = NULL;
    require(cudaMalloc(&memory, bytes));
    return memory;
}

/* The spin's component along a direction. */
static void fill(float polar, float azimuth, float complex h[N][N]) {
    for (int i = 0; i < N; i++) {
        h[i][i] = ((N - 1) / 2.0F - (float)i) * cosf(polar);
        if (i > 0) {
            h[i][i - 1] = sqrtf((float)(i * (N - i))) / 2 * sinf(polar) * cexpf(I * azimuth);
            h[i - 1][i] = conjf(h[i][i - 1]);
        }
    }
}

int main(void) {
    for (int item = 0; item < COUNT; item++)
        fill(3.0F * (float)item / COUNT, (float)item, matrices[item]);
    matrices[7][0][1] += 1; /* a mistake, for the statuses to show */

    void *a = on_gpu(sizeof matrices), *values = on_gpu(sizeof levels);
    void *vectors = on_gpu(sizeof matrices), *status = on_gpu(sizeof statuses);
    void *residual = on_gpu(COUNT * sizeof(float));
    cudaStream_t stream;
    require(cudaStreamCreate(&stream));
    require(cudaMemcpyAsync(a, matrices, sizeof matrices, cudaMemcpyDefault, stream));

    bsv_error error;
    if (bsv_eigh(stream, BSV_COMPLEX64, COUNT, N, a, NULL, values, vectors, status, residual, NULL,
                 &error)) {
        fprintf(stderr, "batchsolve: %s\n", error.message);
        return 1;
    }

    require(cudaMemcpy(levels, values, sizeof levels, cudaMemcpyDefault));
    require(cudaMemcpy(statuses, status, sizeof statuses, cudaMemcpyDefault));
    for (int item = 0; item < COUNT; item++)
        if (statuses[item] != BSV_OK)
            printf("item %d is %s\n", item, bsv_status_name(statuses[item]));
    const float *last = levels[COUNT - 1];
    printf("the last has the levels %.4f %.4f %.4f %.4f\n", last[0], last[1], last[2], last[3]);

    void *arrays[] = {a, values, vectors, status, residual};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        require(cudaFree(arrays[i]));
    require(cudaStreamDestroy(stream));
    return 0;
}
