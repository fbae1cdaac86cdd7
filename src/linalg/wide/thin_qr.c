#include "linalg/wide/thin_qr.h"

#include <string.h>

#include "linalg/cpu/dense.h"
#include "linalg/small/small.h"

#if BSV_COMPLEX
#define LAPACK_UNGQR LAPACKE_zungqr_work
#else
#define LAPACK_UNGQR LAPACKE_dorgqr_work
#endif

enum { PANEL = 32 };

bsv_thin_qr TYPED(bsv_thin_qr_lay_out)(int64_t m, int64_t n, bsv_arena *arena) {
    bsv_thin_qr qr = {m, n, .k = bsv_min(m, n)};
    qr.matrix = bsv_arena_take(arena, bsv_mul(m, n), sizeof(scalar));
    qr.q = bsv_arena_take(arena, bsv_mul(m, qr.k), sizeof(scalar));
    qr.r = bsv_arena_take(arena, bsv_mul(qr.k, n), sizeof(scalar));
    qr.factors = bsv_arena_take(arena, qr.k, sizeof(scalar));
    qr.work = bsv_arena_take(arena, bsv_min(PANEL, qr.k) * n, sizeof(scalar));
    if (bsv_mul(m, n) <= BSV_SMALL_QR)
        qr.small = bsv_small_lay_out(m, n, sizeof(scalar), arena);
    return qr;
}

static bool factor_by_lapack(const bsv_thin_qr *qr) {
    const int m = (int)qr->m, k = (int)qr->k,
              room = (int)bsv_min(bsv_min(PANEL, k) * qr->n, INT32_MAX);
    if (LAPACK(geqrf)(LAPACK_COL_MAJOR, m, (int)qr->n, qr->matrix, m, qr->factors, qr->work,
                      room) != 0)
        return false;
    memcpy(qr->q, qr->matrix, (size_t)(qr->m * k) * sizeof(scalar));
    return LAPACK_UNGQR(LAPACK_COL_MAJOR, m, k, k, qr->q, m, qr->factors, qr->work, room) == 0;
}

bool TYPED(bsv_thin_qr_factor)(const bsv_thin_qr *qr) {
    const int64_t m = qr->m, n = qr->n, k = qr->k;
    if (qr->small)
        BSV_SMALL(TYPED, bsv_small_qr)(m, n, qr->matrix, qr->q, qr->small);
    else if (!factor_by_lapack(qr))
        return false;
    double *signs = (double *)qr->factors;
    for (int64_t i = 0; i < k; i++) {
        signs[i] = copysign(1, real_part(qr->matrix[i + i * m]));
        for (int64_t row = 0; row < m; row++)
            qr->q[row + i * m] *= signs[i];
    }
    memset(qr->r, 0, (size_t)(k * n) * sizeof(scalar));
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < bsv_min(j + 1, k); i++)
            qr->r[i + j * k] = signs[i] * qr->matrix[i + j * m];
    return true;
}
