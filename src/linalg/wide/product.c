#include "linalg/wide/product.h"

#include "linalg/small/small.h"

#if BSV_COMPLEX
#define BLAS_HERK cblas_zherk
#else
#define BLAS_HERK cblas_dsyrk
#endif

/* BLAS is as fast from about this size on. */
enum { MOST_SMALL_SIZE = BSV_COMPLEX ? 12 : 32 };

/* Returns the rows × columns matrix op(`given`), which it writes to `copy` if it must. */
static const scalar *applied(CBLAS_TRANSPOSE op, int64_t rows, int64_t columns, const scalar *given,
                             scalar *copy) {
    if (op == CblasNoTrans)
        return given;
    for (int64_t j = 0; j < columns; j++)
        for (int64_t i = 0; i < rows; i++) {
            const scalar entry = given[j + i * columns];
            copy[i + j * rows] = op == CblasConjTrans ? conjugate(entry) : entry;
        }
    return copy;
}

void wide_multiply(CBLAS_TRANSPOSE op_a, CBLAS_TRANSPOSE op_b, int64_t m, int64_t n, int64_t k,
                   const scalar *a, const scalar *b, real keep, scalar *c) {
    if (bsv_max(bsv_max(m, n), k) > MOST_SMALL_SIZE ||
        m * (int64_t)sizeof(scalar) < BSV_PADDING_BYTES) {
        multiply(op_a, op_b, m, n, k, a, b, keep, c);
        return;
    }
    scalar copies[2][MOST_SMALL_SIZE * MOST_SMALL_SIZE];
    const bsv_product job = {
        m, n, k, applied(op_a, m, k, a, copies[0]), applied(op_b, k, n, b, copies[1]), keep, c};
    BSV_SMALL(TYPED, bsv_small_product)(&job);
}

double TYPED(bsv_distance_from_orthonormal)(int64_t m, int64_t k, const scalar *vectors,
                                            scalar *gram) {
    if (k <= MOST_SMALL_SIZE) {
        wide_multiply(CblasConjTrans, CblasNoTrans, k, k, m, vectors, vectors, 0, gram);
    } else {
        BLAS_HERK(CblasColMajor, CblasLower, CblasConjTrans, (int)k, (int)m, 1, vectors, (int)m, 0,
                  gram, (int)k);
        mirror_lower_triangle(k, gram);
    }
    return distance_from_identity(k, gram);
}
