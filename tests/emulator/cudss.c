/* A stand-in for cuDSS, which expands each matrix for LAPACK in complex double precision. */
#include <complex.h>
#include <lapacke.h>
#include <stdbool.h>
#include <stdlib.h>

#include "cuda/vendor/cudss_abi.h"

enum { SETTINGS = 32, NOT_SUPPORTED = 4 };

typedef struct {
    int64_t rows, columns;
    const int32_t *row_start, *column;
    void *values;
    cudaDataType type;
} operand;

typedef struct {
    double complex *factors;
    lapack_int *pivots;
} factorization;

static int make(void **object, size_t bytes) {
    return (*object = calloc(1, bytes)) ? 0 : CUDSS_ALLOC_FAILED;
}

static int destroy(void *object) {
    free(object);
    return 0;
}

int cudssGetProperty(libraryPropertyType part, int *value) {
    *value = part == MAJOR_VERSION;
    return 0;
}

int cudssCreate(void **handle) {
    return make(handle, 1);
}

int cudssDestroy(void *handle) {
    return destroy(handle);
}

int cudssSetStream(void *handle, cudaStream_t stream) {
    (void)handle, (void)stream;
    return 0;
}

int cudssConfigCreate(void **config) {
    return make(config, SETTINGS * sizeof(int));
}

int cudssConfigDestroy(void *config) {
    return destroy(config);
}

int cudssConfigSet(void *config, int setting, const void *value, size_t bytes) {
    ((int *)config)[setting] = *(const int *)value;
    return bytes == (setting == CUDSS_LEAST_PIVOT ? sizeof(double) : sizeof(int)) ? 0
                                                                                  : NOT_SUPPORTED;
}

int cudssDataCreate(void *handle, void **data) {
    (void)handle;
    return make(data, sizeof(factorization));
}

int cudssDataDestroy(void *handle, void *data) {
    (void)handle;
    free(((factorization *)data)->factors);
    free(((factorization *)data)->pivots);
    return destroy(data);
}

int cudssMatrixCreateCsr(void **matrix, int64_t rows, int64_t columns, int64_t entries,
                         const void *row_start, const void *row_end, const void *column,
                         const void *values, cudaDataType start_type, cudaDataType column_type,
                         cudaDataType type, int kind, int part, int base) {
    (void)entries, (void)row_end, (void)start_type, (void)column_type;
    (void)kind, (void)part, (void)base;
    if (make(matrix, sizeof(operand)))
        return CUDSS_ALLOC_FAILED;
    *(operand *)*matrix = (operand){rows, columns, row_start, column, (void *)values, type};
    return 0;
}

int cudssMatrixCreateDn(void **matrix, int64_t rows, int64_t columns, int64_t pitch,
                        const void *values, cudaDataType type, int layout) {
    return cudssMatrixCreateCsr(matrix, rows, columns, pitch, NULL, NULL, NULL, values, type, type,
                                type, layout, 0, 0);
}

int cudssMatrixDestroy(void *matrix) {
    return destroy(matrix);
}

static double complex load(const operand *from, int64_t at) {
    if (from->type == CUDA_R_32F || from->type == CUDA_C_32F)
        return from->type == CUDA_R_32F ? ((float *)from->values)[at]
                                        : ((float complex *)from->values)[at];
    return from->type == CUDA_R_64F ? ((double *)from->values)[at]
                                    : ((double complex *)from->values)[at];
}

static void store(const operand *to, int64_t at, double complex value) {
    if (to->type == CUDA_R_32F)
        ((float *)to->values)[at] = (float)creal(value);
    else if (to->type == CUDA_C_32F)
        ((float complex *)to->values)[at] = (float complex)value;
    else if (to->type == CUDA_R_64F)
        ((double *)to->values)[at] = creal(value);
    else
        ((double complex *)to->values)[at] = value;
}

static int factor(const operand *a, int64_t count, factorization *own) {
    const int64_t n = a->rows;
    free(own->factors);
    free(own->pivots);
    own->factors = calloc((size_t)(count * n * n), sizeof *own->factors);
    own->pivots = calloc((size_t)(count * n), sizeof *own->pivots);
    if (!own->factors || !own->pivots)
        return CUDSS_ALLOC_FAILED;
    for (int64_t item = 0; item < count; item++) {
        double complex *dense = own->factors + item * n * n;
        for (int64_t i = 0; i < n; i++)
            for (int32_t at = a->row_start[i]; at < a->row_start[i + 1]; at++)
                dense[a->column[at] * n + i] = load(a, item * a->row_start[n] + at);
        LAPACKE_zgetrf_work(LAPACK_COL_MAJOR, (int)n, (int)n, dense, (int)n,
                            own->pivots + item * n);
    }
    return 0;
}

static int solve(const factorization *own, int64_t count, bool is_transposed, const operand *x,
                 const operand *b) {
    const int64_t n = b->rows;
    double complex *y = calloc((size_t)n, sizeof *y);
    if (!y)
        return CUDSS_ALLOC_FAILED;
    for (int64_t vector = 0; vector < count * b->columns; vector++) {
        const int64_t item = vector / b->columns;
        for (int64_t i = 0; i < n; i++)
            y[i] = load(b, vector * n + i);
        LAPACKE_zgetrs_work(LAPACK_COL_MAJOR, is_transposed ? 'T' : 'N', (int)n, 1,
                            own->factors + item * n * n, (int)n, own->pivots + item * n, y, (int)n);
        for (int64_t i = 0; i < n; i++)
            store(x, vector * n + i, y[i]);
    }
    return destroy(y);
}

int cudssExecute(void *handle, int phase, void *config, void *data, void *a, void *x, void *b) {
    (void)handle;
    const int *settings = config, count = settings[CUDSS_BATCH_SIZE];
    if (phase == CUDSS_FACTORIZATION)
        return factor(a, count, data);
    return phase == CUDSS_SOLVE ? solve(data, count, settings[CUDSS_SOLVE_MODE], x, b) : 0;
}
