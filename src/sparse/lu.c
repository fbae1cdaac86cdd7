#include "sparse/lu.h"

#include <complex.h>
#include <klu.h>

#include "base/size.h"

bsv_code bsv_klu_failure(int status, bsv_error *error) {
    if (status == KLU_OUT_OF_MEMORY || status == KLU_TOO_LARGE)
        return BSV_FAIL(error, BSV_NO_MEMORY, "the sparse factors of one item do not fit in %s",
                        status == KLU_TOO_LARGE ? "KLU's 32-bit indices" : "host memory");
    return BSV_FAIL(error, BSV_FAILED, "KLU failed with status %d", status);
}

bsv_code bsv_lu_factor(const bsv_analysis *analysis, bsv_lu_kind kind, void *values, bsv_lu *lu,
                       bsv_error *error) {
    const bsv_pattern *pattern = analysis->pattern;
    *lu = (bsv_lu){.kind = kind};
    if (kind.is_supernodal)
        return bsv_supernodal_factor(analysis, kind.is_complex, values, kind.pivoting,
                                     (bsv_supernodal **)&lu->numeric, &lu->zero_pivot_column,
                                     error);
    klu_common common;
    klu_defaults(&common);
    common.tol = kind.pivoting;
    common.scale = BSV_SCALE_BY_ROW_SUMS;
    lu->numeric = (kind.is_complex ? klu_z_factor : klu_factor)(pattern->column_start, pattern->row,
                                                                values, analysis->klu, &common);
    lu->zero_pivot_column = common.singular_col;
    return lu->numeric || common.status == KLU_SINGULAR ? BSV_SUCCESS
                                                        : bsv_klu_failure(common.status, error);
}

void bsv_lu_free(bsv_lu *lu) {
    if (lu->kind.is_supernodal) {
        bsv_supernodal_free(lu->numeric);
        lu->numeric = NULL;
        return;
    }
    klu_common common;
    klu_defaults(&common);
    (lu->kind.is_complex ? klu_z_free_numeric : klu_free_numeric)((klu_numeric **)&lu->numeric,
                                                                  &common);
}

/* KLU's solves fail only for null or negative arguments, so their status is not checked. */
void bsv_lu_solve(const bsv_analysis *analysis, const bsv_lu *lu, bool adjoint, void *x) {
    if (lu->kind.is_supernodal) {
        bsv_supernodal_solve(lu->numeric, adjoint, 1, x);
        return;
    }
    const int n = analysis->pattern->rows;
    klu_common common;
    klu_defaults(&common);
    if (!adjoint)
        (lu->kind.is_complex ? klu_z_solve : klu_solve)(analysis->klu, lu->numeric, n, 1, x,
                                                        &common);
    else if (lu->kind.is_complex)
        klu_z_tsolve(analysis->klu, lu->numeric, n, 1, x, 1, &common);
    else
        klu_tsolve(analysis->klu, lu->numeric, n, 1, x, &common);
}

double complex bsv_lu_pivot(const bsv_lu *lu, int32_t k) {
    if (lu->kind.is_supernodal)
        return bsv_supernodal_pivot(lu->numeric, k);
    const klu_numeric *numeric = lu->numeric; /* whose rows KLU has divided by Rs */
    return numeric->Rs[k] * (lu->kind.is_complex ? ((const double complex *)numeric->Udiag)[k]
                                                 : ((const double *)numeric->Udiag)[k]);
}

bool bsv_lu_is_odd(const bsv_analysis *analysis, const bsv_lu *lu, int32_t *work) {
    const int32_t n = analysis->pattern->rows;
    if (lu->kind.is_supernodal)
        return bsv_is_odd_permutation(n, bsv_supernodal_places(lu->numeric, false), work) !=
               bsv_is_odd_permutation(n, bsv_supernodal_places(lu->numeric, true), work);
    return bsv_is_odd_permutation(n, ((const klu_numeric *)lu->numeric)->Pnum, work) !=
           bsv_is_odd_permutation(n, ((const klu_symbolic *)analysis->klu)->Q, work);
}

int64_t bsv_lu_bytes(const bsv_analysis *analysis, bool is_supernodal, bool is_complex) {
    if (is_supernodal)
        return bsv_supernodal_bytes(analysis, is_complex);
    /* Each entry takes a value and an index, and pivoting may add half as many entries again. The
     * last term is for KLU's work arrays. */
    const double value = is_complex ? 16 : 8;
    const double bytes =
        1.5 * analysis->factor_entries * (value + 4) + (6 * value + 56) * analysis->pattern->rows;
    return bytes < 0x1p62 ? (int64_t)bytes : BSV_TOO_LARGE;
}
