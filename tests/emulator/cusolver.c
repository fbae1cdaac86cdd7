/* The dense cuSOLVER of the emulator, which calls LAPACK. As in cublas.c, it has no header, the
 * options are cuSOLVER's numbers, and 0 is success. Each routine reads the lower triangle, needs no
 * workspace, and ignores the arguments after the last that it names. */
#include <complex.h>
#include <lapacke.h>
#include <library_types.h>
#include <stdint.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)

#define BY_TYPE(type, s, d, c, z, ...)                                                             \
    ((type) == CUDA_R_32F   ? LAPACKE_##s(LAPACK_COL_MAJOR, __VA_ARGS__)                           \
     : (type) == CUDA_R_64F ? LAPACKE_##d(LAPACK_COL_MAJOR, __VA_ARGS__)                           \
     : (type) == CUDA_C_32F ? LAPACKE_##c(LAPACK_COL_MAJOR, __VA_ARGS__)                           \
                            : LAPACKE_##z(LAPACK_COL_MAJOR, __VA_ARGS__))

static int64_t real_bytes(cudaDataType type) {
    return type == CUDA_R_32F || type == CUDA_C_32F ? 4 : 8;
}

/* Returns the address of the element at `index`. */
static void *at(void *array, cudaDataType type, int64_t index) {
    return (char *)array +
           index * real_bytes(type) * (type == CUDA_R_32F || type == CUDA_R_64F ? 1 : 2);
}

int cusolverGetProperty(int part, int *value) {
    LAPACKE_set_nancheck(0);
    *value = part == MAJOR_VERSION ? 12 : 0;
    return 0;
}

#define HANDLE(create, destroy)                                                                    \
    int create(void **handle) {                                                                    \
        *handle = handle;                                                                          \
        return 0;                                                                                  \
    }                                                                                              \
    int destroy(const void *handle) {                                                              \
        return !handle;                                                                            \
    }
HANDLE(cusolverDnCreate, cusolverDnDestroy)
HANDLE(cusolverDnCreateParams, cusolverDnDestroyParams)
HANDLE(cusolverDnCreateSyevjInfo, cusolverDnDestroySyevjInfo)
HANDLE(cusolverDnCreateGesvdjInfo, cusolverDnDestroyGesvdjInfo)

/* A query of a size leaves the caller's zeros. */
#define DOES_NOTHING(name)                                                                         \
    int name(const void *handle) {                                                                 \
        return !handle;                                                                            \
    }
DOES_NOTHING(cusolverDnSetStream)
DOES_NOTHING(cusolverDnXsyevd_bufferSize)
DOES_NOTHING(cusolverDnXsyevBatched_bufferSize)
DOES_NOTHING(cusolverDnXgetrf_bufferSize)
DOES_NOTHING(cusolverDnXpotrf_bufferSize)
DOES_NOTHING(cusolverDnXgesvd_bufferSize)

#define WORKSPACES void *on_gpu, size_t gpu_bytes, void *on_host, size_t host_bytes

static int eigenpairs(cudaDataType type, int job, int64_t n, void *a, char *values, int *info,
                      int64_t count) {
    for (int64_t i = 0; i < count; i++)
        info[i] =
            BY_TYPE(type, ssyev, dsyev, cheev, zheev, job ? 'V' : 'N', 'L', (int)n,
                    at(a, type, i * n * n), (int)n, (void *)(values + i * n * real_bytes(type)));
    return 0;
}

#define EIGH_ARGUMENTS                                                                             \
    void *handle, void *params, int job, int fill, int64_t n, cudaDataType type, void *a,          \
        int64_t lda, int values_type, void *values, int compute_type, WORKSPACES, int *info

int cusolverDnXsyevd(EIGH_ARGUMENTS) {
    return eigenpairs(type, job, n, a, values, info, 1);
}

int cusolverDnXsyevBatched(EIGH_ARGUMENTS, int64_t count) {
    return eigenpairs(type, job, n, a, values, info, count);
}

int cusolverDnXgetrf(void *handle, void *params, int64_t m, int64_t n, cudaDataType type, void *a,
                     int64_t lda, int64_t *pivots, int compute_type, WORKSPACES, int *info) {
    int *narrow = calloc((size_t)n, sizeof *narrow);
    if (!narrow)
        return 1;
    *info = BY_TYPE(type, sgetrf, dgetrf, cgetrf, zgetrf, (int)m, (int)n, a, (int)lda, narrow);
    for (int64_t i = 0; i < n; i++)
        pivots[i] = narrow[i];
    free(narrow);
    return 0;
}

static int cholesky(cudaDataType type, int n, void *a) {
    return BY_TYPE(type, spotrf, dpotrf, cpotrf, zpotrf, 'L', n, a, n);
}

int cusolverDnXpotrf(void *handle, void *params, int fill, int64_t n, cudaDataType type, void *a,
                     int64_t lda, int compute_type, WORKSPACES, int *info) {
    *info = cholesky(type, (int)n, a);
    return 0;
}

static int svd(cudaDataType type, char job, int m, int n, void *a, void *values, void *u,
               void *vh) {
    return BY_TYPE(type, sgesdd, dgesdd, cgesdd, zgesdd, job, m, n, a, m, values, u, m, vh, n);
}

int cusolverDnXgesvd(void *handle, void *params, signed char job, signed char job_v, int64_t m,
                     int64_t n, cudaDataType type, void *a, int64_t lda, int values_type,
                     void *values, int u_type, void *u, int64_t ldu, int v_type, void *vh,
                     int64_t ldv, int compute_type, WORKSPACES, int *info) {
    *info = svd(type, (char)job, (int)m, (int)n, a, values, u, vh);
    return 0;
}

/* The batched SVD gives a square U, and V in place of Vᴴ. */
#define ROUTINES(Letter, eigh, type, T, conjugate)                                                 \
    DOES_NOTHING(cusolverDn##Letter##eigh##Batched_bufferSize)                                     \
    DOES_NOTHING(cusolverDn##Letter##gesvdjBatched_bufferSize)                                     \
    int cusolverDn##Letter##eigh##Batched(void *handle, int job, int fill, int n, void *a,         \
                                          int lda, void *values, void *work, int length,           \
                                          int *info, void *settings, int count) {                  \
        return eigenpairs(type, job, n, a, values, info, count);                                   \
    }                                                                                              \
    int cusolverDn##Letter##potrfBatched(void *handle, int fill, int n, void **a, int lda,         \
                                         int *info, int count) {                                   \
        for (int i = 0; i < count; i++)                                                            \
            info[i] = cholesky(type, n, a[i]);                                                     \
        return 0;                                                                                  \
    }                                                                                              \
    int cusolverDn##Letter##gesvdjBatched(                                                         \
        void *handle, int job, int m, int n, void *a, int lda, char *values, void *u, int ldu,     \
        void *v, int ldv, void *work, int length, int *info, void *settings, int count) {          \
        T vh[32 * 32];                                                                             \
        for (int64_t i = 0; i < count; i++) {                                                      \
            info[i] = svd(type, job ? 'A' : 'N', m, n, at(a, type, i * m * n),                     \
                          values + i * n * real_bytes(type), at(u, type, i * m * m), vh);          \
            for (int k = 0; job && k < n * n; k++)                                                 \
                *(T *)at(v, type, i *n *n + k) = conjugate(vh[k / n + k % n * n]);                 \
        }                                                                                          \
        return 0;                                                                                  \
    }
ROUTINES(S, syevj, CUDA_R_32F, float, )
ROUTINES(D, syevj, CUDA_R_64F, double, )
ROUTINES(C, heevj, CUDA_C_32F, float _Complex, conjf)
ROUTINES(Z, heevj, CUDA_C_64F, double _Complex, conj)
// NOLINTEND(misc-unused-parameters)
