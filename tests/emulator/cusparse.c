/* A stand-in for the one product of cuSPARSE that batchsolve uses: y ← A x in double precision. */
#include <complex.h>
#include <cusparse.h>
#include <stdlib.h>

struct cusparseSpMatDescr {
    const int32_t *row_start, *column;
    void *values;
};

struct cusparseDnMatDescr {
    int64_t rows, columns, pitch;
    void *values;
};

cusparseStatus_t cusparseCreate(cusparseHandle_t *handle) {
    *handle = NULL;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) {
    (void)handle;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t streamId) {
    (void)handle, (void)streamId;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCreateCsr(cusparseSpMatDescr_t *spMatDescr, int64_t rows, int64_t cols,
                                   int64_t nnz, void *csrRowOffsets, void *csrColInd,
                                   void *csrValues, cusparseIndexType_t csrRowOffsetsType,
                                   cusparseIndexType_t csrColIndType, cusparseIndexBase_t idxBase,
                                   cudaDataType valueType) {
    (void)rows, (void)cols, (void)nnz, (void)csrRowOffsetsType, (void)csrColIndType;
    (void)idxBase, (void)valueType;
    if (!(*spMatDescr = malloc(sizeof **spMatDescr)))
        return CUSPARSE_STATUS_ALLOC_FAILED;
    **spMatDescr = (struct cusparseSpMatDescr){csrRowOffsets, csrColInd, csrValues};
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t *dnMatDescr, int64_t rows, int64_t cols,
                                     int64_t ld, void *values, cudaDataType valueType,
                                     cusparseOrder_t order) {
    (void)valueType, (void)order;
    if (!(*dnMatDescr = malloc(sizeof **dnMatDescr)))
        return CUSPARSE_STATUS_ALLOC_FAILED;
    **dnMatDescr = (struct cusparseDnMatDescr){rows, cols, ld, values};
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t spMatDescr) {
    free((void *)spMatDescr);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseDestroyDnMat(cusparseConstDnMatDescr_t dnMatDescr) {
    free((void *)dnMatDescr);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSpMatSetValues(cusparseSpMatDescr_t spMatDescr, void *values) {
    spMatDescr->values = values;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseDnMatSetValues(cusparseDnMatDescr_t dnMatDescr, void *values) {
    dnMatDescr->values = values;
    return CUSPARSE_STATUS_SUCCESS;
}

#define PRODUCT                                                                                    \
    cusparseHandle_t handle, cusparseOperation_t opA, cusparseOperation_t opB, const void *alpha,  \
        cusparseConstSpMatDescr_t matA, cusparseConstDnMatDescr_t matB, const void *beta,          \
        cusparseDnMatDescr_t matC, cudaDataType computeType, cusparseSpMMAlg_t alg
#define IGNORE_PRODUCT                                                                             \
    (void)handle, (void)opA, (void)opB, (void)alpha, (void)matA, (void)matB, (void)beta,           \
        (void)matC, (void)computeType, (void)alg

cusparseStatus_t cusparseSpMM_bufferSize(PRODUCT, size_t *bufferSize) {
    IGNORE_PRODUCT;
    *bufferSize = 0;
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseSpMM_preprocess(PRODUCT, void *externalBuffer) {
    IGNORE_PRODUCT, (void)externalBuffer;
    return CUSPARSE_STATUS_SUCCESS;
}

static double complex load(cudaDataType type, const void *values, int64_t at) {
    return type == CUDA_R_64F ? ((const double *)values)[at] : ((const double complex *)values)[at];
}

cusparseStatus_t cusparseSpMM(PRODUCT, void *externalBuffer) {
    IGNORE_PRODUCT, (void)externalBuffer;
    for (int64_t k = 0; k < matC->columns; k++)
        for (int64_t i = 0; i < matC->rows; i++) {
            double complex sum = 0;
            for (int32_t at = matA->row_start[i]; at < matA->row_start[i + 1]; at++)
                sum += load(computeType, matA->values, at) *
                       load(computeType, matB->values, k * matB->pitch + matA->column[at]);
            if (computeType == CUDA_R_64F)
                ((double *)matC->values)[k * matC->pitch + i] = creal(sum);
            else
                ((double complex *)matC->values)[k * matC->pitch + i] = sum;
        }
    return CUSPARSE_STATUS_SUCCESS;
}
