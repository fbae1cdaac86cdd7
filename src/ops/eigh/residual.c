#include "ops/eigh/residual.h"

#include "linalg/cpu/dense.h"

double TYPED(bsv_eigh_vector_residual)(const bsv_problem *problem, const scalar *scaled, real scale,
                                       const real *values, const scalar *vectors, scalar *product) {
    const int n = (int)problem->operands[0].rows;
    const int k = (int)(problem->options.subset.stop - problem->options.subset.start);
    const bool by_columns = problem->options.column_major;
    const strides at = strides_of(problem, n, k);
    const int leading = by_columns ? n : k;

    /* A V − V Λ. BLAS sees a row-major V as Vᵀ. */
    for (int64_t j = 0; j < k; j++)
        for (int64_t i = 0; i < n; i++)
            product[i + j * n] = vectors[i * at.row + j * at.column] * (values[j] * scale);
    BLAS(gemm)
    (CblasColMajor, CblasNoTrans, by_columns ? CblasNoTrans : CblasTrans, n, k, n, BLAS_FACTOR(1),
     scaled, n, vectors, leading, BLAS_FACTOR(-1), product, n);
    const double backward =
        relative(frobenius_norm((int64_t)n * k, product), frobenius_norm((int64_t)n * n, scaled));

    /* VᴴV − I */
    BLAS(gemm)
    (by_columns ? CblasColMajor : CblasRowMajor, CblasConjTrans, CblasNoTrans, k, k, n,
     BLAS_FACTOR(1), vectors, leading, vectors, leading, BLAS_FACTOR(0), product, k);
    return worse(backward, distance_from_identity(k, product));
}

double TYPED(bsv_eigh_invariant_residual)(int64_t n, const scalar *scaled, const real *spectrum) {
    double trace_error = 0, squares = 0;
    for (int64_t i = 0; i < n; i++) {
        trace_error += (double)spectrum[i] - real_part(scaled[i + i * n]);
        squares += (double)spectrum[i] * spectrum[i];
    }
    const double norm = frobenius_norm(n * n, scaled);
    return relative(worse(fabs(trace_error) / sqrt((double)n), fabs(sqrt(squares) - norm)), norm);
}
