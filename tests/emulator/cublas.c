/* The cuBLAS of the emulator, which calls OpenBLAS. It has no header, so that one macro can serve
 * the four types. The options are cuBLAS's numbers, and 0 is success. */
#include <cblas.h>
#include <lapacke.h>
#include <library_types.h>
#include <stddef.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

int cublasGetProperty(int type, int *value) {
    (void)type;
    *value = 1;
    return 0;
}

int cublasCreate_v2(void **handle) {
    *handle = handle;
    return 0;
}

int cublasDestroy_v2(const void *handle) {
    return !handle;
}

int cublasSetStream_v2(const void *handle, const void *stream) {
    (void)stream;
    return !handle;
}

static CBLAS_TRANSPOSE transposition(int operation) {
    return (CBLAS_TRANSPOSE[]){CblasNoTrans, CblasTrans, CblasConjTrans}[operation];
}

int cublasGemmStridedBatchedEx(const void *handle, int of_a, int of_b, int m, int n, int k,
                               const void *alpha, const char *a, cudaDataType type, int lda,
                               long long a_stride, const char *b, cudaDataType b_type, int ldb,
                               long long b_stride, const void *beta, char *c, cudaDataType c_type,
                               int ldc, long long c_stride, int count) {
#define GEMM(name, size, alpha, beta)                                                              \
    for (long long at = 0; at < (long long)count * (size); at += (size))                           \
    name(CblasColMajor, transposition(of_a), transposition(of_b), m, n, k, alpha,                  \
         (const void *)(a + at * a_stride), lda, (const void *)(b + at * b_stride), ldb, beta,     \
         (void *)(c + at * c_stride), ldc)
    if (type == CUDA_R_32F)
        GEMM(cblas_sgemm, 4, *(const float *)alpha, *(const float *)beta);
    if (type == CUDA_R_64F)
        GEMM(cblas_dgemm, 8, *(const double *)alpha, *(const double *)beta);
    if (type == CUDA_C_32F)
        GEMM(cblas_cgemm, 8, alpha, beta);
    if (type == CUDA_C_64F)
        GEMM(cblas_zgemm, 16, alpha, beta);
    return !handle || b_type != type || c_type != type;
}

#define ROUTINES(Letter, letter, factor)                                                           \
    int cublas##Letter##trsm_v2(const void *handle, int side, int fill, int operation,             \
                                int diagonal, int m, int n, const void *alpha, const void *a,      \
                                int lda, void *b, int ldb) {                                       \
        cblas_##letter##trsm(CblasColMajor, side ? CblasRight : CblasLeft,                         \
                             fill ? CblasUpper : CblasLower, transposition(operation),             \
                             diagonal ? CblasUnit : CblasNonUnit, m, n, factor, a, lda, b, ldb);   \
        return !handle;                                                                            \
    }                                                                                              \
    int cublas##Letter##trsmBatched(const void *handle, int side, int fill, int operation,         \
                                    int diagonal, int m, int n, const void *alpha, void *const *a, \
                                    int lda, void *const *b, int ldb, int count) {                 \
        for (int i = 0; i < count; i++)                                                            \
            cublas##Letter##trsm_v2(handle, side, fill, operation, diagonal, m, n, alpha, a[i],    \
                                    lda, b[i], ldb);                                               \
        return !handle;                                                                            \
    }                                                                                              \
    int cublas##Letter##getrfBatched(const void *handle, int n, void *const *a, int lda,           \
                                     int *pivots, int *info, int count) {                          \
        for (ptrdiff_t i = 0; i < count; i++)                                                      \
            info[i] =                                                                              \
                LAPACKE_##letter##getrf_work(LAPACK_COL_MAJOR, n, n, a[i], lda, pivots + i * n);   \
        return !handle;                                                                            \
    }
ROUTINES(S, s, *(const float *)alpha)
ROUTINES(D, d, *(const double *)alpha)
ROUTINES(C, c, alpha)
ROUTINES(Z, z, alpha)
