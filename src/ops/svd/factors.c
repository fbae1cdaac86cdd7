#include "ops/svd/factors.h"

#include "linalg/cpu/dense.h"
#include "linalg/cpu/phase.h"

void TYPED(bsv_turn_singular_vectors)(const bsv_problem *problem, const bsv_svd_parts *parts) {
    const int64_t least = bsv_min(parts->m, parts->n);
    for (int64_t k = 0; k < least; k++) {
        const scalar turn = TYPED(bsv_apply_phase)(problem, parts->m, parts->u + k * parts->m);
        for (int64_t j = 0; j < parts->n; j++)
            parts->vh[k + j * least] *= conjugate(turn);
    }
}

double TYPED(bsv_svd_residual)(const bsv_svd_parts *parts, scalar *a, scalar *gram) {
    const int64_t m = parts->m, n = parts->n, least = bsv_min(m, n);
    const real *values = parts->values;
    double squares = 0;
    for (int64_t at = 0; at < m * n; at++)
        squares += abs2(a[at]);
    const double norm = sqrt(squares);
    if (!parts->u) {
        squares = 0;
        for (int64_t k = 0; k < least; k++)
            squares += (double)values[k] * values[k];
        return relative(fabs(sqrt(squares) - norm), norm);
    }
    scalar *u = parts->u, *vh = parts->vh;
    multiply(CblasConjTrans, CblasNoTrans, least, least, m, u, u, 0, gram);
    const double left = distance_from_identity(least, gram);
    multiply(CblasNoTrans, CblasConjTrans, least, least, n, vh, vh, 0, gram);
    const double right = distance_from_identity(least, gram);
    for (int64_t at = 0; at < m * least; at++)
        u[at] *= values[at / m];
    multiply(CblasNoTrans, CblasNoTrans, m, n, least, u, vh, 1, a);
    return worse(relative(frobenius_norm(m * n, a), norm), worse(left, right));
}
