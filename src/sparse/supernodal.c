#include "sparse/supernodal.h"

#include <slu_ddefs.h>
#include <slu_zdefs.h>

#include <complex.h>

#include "base/size.h"
#include "base/text.h"

_Static_assert(sizeof(int_t) == sizeof(int32_t), "SuperLU must be built with 32-bit indices");

/* SuperLU updates this many columns at a time, and treats a subtree of this many as a supernode. */
enum { PANEL_COLUMNS = 8, RELAXED_COLUMNS = 1 };

/* SuperLU first reserves this many entries for each one of A. */
enum { FIRST_FILL = 30 };

/* A diagonal entry is weak below this fraction of the largest in its column. If few are, the
 * diagonal is kept down to the second fraction, and refinement makes up for the growth. */
#define WEAK_DIAGONAL 0x1p-5
#define KEPT_DIAGONAL 0x1p-13

struct bsv_supernodal {
    bool is_complex;
    SuperMatrix lower, upper; /* `lower` also holds the diagonal blocks of U */
    SuperLUStat_t statistics;
    int *row_place, *column_place;
};

static double size_at(const void *values, bool is_complex, int64_t at) {
    const double *parts = values;
    return is_complex ? fabs(parts[2 * at]) + fabs(parts[2 * at + 1]) : fabs(parts[at]);
}

/* Whether so many pivots would leave the diagonal that the symmetric ordering would fill in. */
static bool has_weak_diagonal(const bsv_pattern *pattern, bool is_complex, const void *values) {
    enum { COLUMNS_PER_WEAK_ONE = 50 };
    int32_t weak = 0;
    for (int32_t j = 0; j < pattern->columns; j++) {
        double largest = 0, diagonal = 0;
        for (int32_t at = pattern->column_start[j]; at < pattern->column_start[j + 1]; at++) {
            const double size = size_at(values, is_complex, at);
            largest = size > largest ? size : largest;
            diagonal = pattern->row[at] == j ? size : diagonal;
        }
        weak += diagonal < WEAK_DIAGONAL * largest;
    }
    return weak > pattern->columns / COLUMNS_PER_WEAK_ONE;
}

/* Orders the columns, and sets the options to suit. Where the pivots may lie anywhere, COLAMD
 * bounds the fill whichever rows are chosen (Davis, Gilbert, Larimore and Ng, ACM Trans. Math.
 * Software 30, 2004). */
static void order_columns(const bsv_analysis *analysis, SuperMatrix *matrix, double pivoting,
                          bsv_supernodal *self, superlu_options_t *options) {
    const void *values = ((const NCformat *)matrix->Store)->nzval;
    set_default_options(options);
    options->DiagPivotThresh = pivoting;
    if (pivoting == BSV_PARTIAL_PIVOTING ||
        (pivoting > 0 && has_weak_diagonal(analysis->pattern, self->is_complex, values))) {
        get_perm_c(COLAMD, matrix, self->column_place);
        return;
    }
    options->SymmetricMode = YES;
    options->DiagPivotThresh = fmin(pivoting, KEPT_DIAGONAL);
    memcpy(self->column_place, analysis->ordering.place, (size_t)matrix->ncol * sizeof(int));
}

/* Returns SuperLU's `info`: 0, or the step of a zero pivot from 1, or else that memory ran out. */
static int_t run_superlu(const bsv_analysis *analysis, void *values, double pivoting, int *tree,
                         bsv_supernodal *self) {
    const bsv_pattern *pattern = analysis->pattern;
    NCformat store = {pattern->count, values, pattern->row, pattern->column_start};
    SuperMatrix matrix = {SLU_NC,           self->is_complex ? SLU_Z : SLU_D,
                          SLU_GE,           pattern->rows,
                          pattern->columns, &store},
                ordered;
    superlu_options_t options;
    order_columns(analysis, &matrix, pivoting, self, &options);
    sp_preorder(&options, &matrix, self->column_place, tree, &ordered);
    GlobalLU_t storage;
    int_t info = 0;
    (self->is_complex ? zgstrf : dgstrf)(&options, &ordered, RELAXED_COLUMNS, PANEL_COLUMNS, tree,
                                         NULL, 0, self->column_place, self->row_place, &self->lower,
                                         &self->upper, &storage, &self->statistics, &info);
    Destroy_CompCol_Permuted(&ordered);
    return info;
}

/* SuperLU ends the process if one of its smaller allocations fails. So there must be room first. */
static bool has_room(int64_t bytes) {
    void *volatile trial = malloc((size_t)bytes);
    const bool is_so = trial != NULL;
    free(trial);
    return is_so;
}

static bsv_code refuse_memory(int64_t bytes, bsv_error *error) {
    return BSV_FAIL(error, BSV_NO_MEMORY,
                    "the sparse factors of one item need %s or more, and do not fit in host memory",
                    bsv_bytes_text(bytes).text);
}

bsv_code bsv_supernodal_factor(const bsv_analysis *analysis, bool is_complex, void *values,
                               double pivoting, bsv_supernodal **factors,
                               int32_t *zero_pivot_column, bsv_error *error) {
    const int32_t n = analysis->pattern->rows;
    const int64_t bytes = bsv_supernodal_bytes(analysis, is_complex);
    *factors = NULL;
    BSV_TRY(bsv_supernodal_check_size(analysis, error));
    /* The struct is followed by the two permutations and the elimination tree. */
    bsv_supernodal *self =
        has_room(bytes) ? calloc(1, sizeof *self + (3 * (size_t)n + 1) * sizeof(int)) : NULL;
    if (!self)
        return refuse_memory(bytes, error);
    self->is_complex = is_complex;
    self->row_place = (int *)(self + 1);
    self->column_place = self->row_place + n;
    StatInit(&self->statistics);
    const int_t info = run_superlu(analysis, values, pivoting, self->column_place + n, self);
    if (info == 0) {
        *factors = self;
        return BSV_SUCCESS;
    }
    const bool is_factored = self->lower.Store != NULL;
    for (int32_t j = 0; j < n; j++)
        if (self->column_place[j] == info - 1)
            *zero_pivot_column = j;
    bsv_supernodal_free(self);
    return is_factored ? BSV_SUCCESS : refuse_memory(bytes, error);
}

void bsv_supernodal_free(bsv_supernodal *factors) {
    if (!factors)
        return;
    if (factors->lower.Store) {
        Destroy_SuperNode_Matrix(&factors->lower);
        Destroy_CompCol_Matrix(&factors->upper);
    }
    StatFree(&factors->statistics);
    free(factors);
}

/* SuperLU's solves fail only for malformed arguments, so their `info` is not checked. */
void bsv_supernodal_solve(bsv_supernodal *factors, bool adjoint, int count, void *x) {
    const int n = factors->lower.nrow;
    DNformat store = {n, x};
    SuperMatrix sides = {SLU_DN, factors->lower.Dtype, SLU_GE, n, count, &store};
    int info = 0;
    (factors->is_complex ? zgstrs : dgstrs)(
        adjoint ? CONJ : NOTRANS, &factors->lower, &factors->upper, factors->column_place,
        factors->row_place, &sides, &factors->statistics, &info);
}

double complex bsv_supernodal_pivot(const bsv_supernodal *factors, int32_t k) {
    const SCformat *store = factors->lower.Store;
    const int64_t at =
        (int64_t)store->nzval_colptr[k] + k - store->sup_to_col[store->col_to_sup[k]];
    return factors->is_complex ? ((const double complex *)store->nzval)[at]
                               : ((const double *)store->nzval)[at];
}

const int32_t *bsv_supernodal_places(const bsv_supernodal *factors, bool of_columns) {
    return of_columns ? factors->column_place : factors->row_place;
}

int32_t bsv_supernodal_negative_pivots(const bsv_supernodal *factors) {
    if (!factors)
        return BSV_NO_COUNT;
    int32_t count = 0;
    for (int32_t k = 0; k < factors->lower.nrow; k++) {
        const double pivot = creal(bsv_supernodal_pivot(factors, k));
        if (factors->row_place[k] != factors->column_place[k] || pivot == 0 || !isfinite(pivot))
            return BSV_NO_COUNT;
        count += pivot < 0;
    }
    return count;
}

static void divide_by_lower(bsv_supernodal *factors, bool adjoint, double *x) {
    char lower[] = "L", unit[] = "U", how[] = {adjoint ? 'C' : 'N', '\0'};
    int info = 0;
    if (factors->is_complex)
        sp_ztrsv(lower, how, unit, &factors->lower, &factors->upper, (doublecomplex *)x,
                 &factors->statistics, &info);
    else
        sp_dtrsv(lower, how, unit, &factors->lower, &factors->upper, x, &factors->statistics,
                 &info);
}

void bsv_supernodal_solve_hermitian(bsv_supernodal *factors, void *x, void *work) {
    const int64_t n = factors->lower.nrow, parts = factors->is_complex ? 2 : 1;
    double *given = x, *ordered = work;
    for (int64_t at = 0; at < n * parts; at++)
        ordered[factors->column_place[at / parts] * parts + at % parts] = given[at];
    divide_by_lower(factors, false, ordered);
    for (int64_t at = 0; at < n * parts; at++)
        ordered[at] /= creal(bsv_supernodal_pivot(factors, (int32_t)(at / parts)));
    divide_by_lower(factors, true, ordered);
    for (int64_t at = 0; at < n * parts; at++)
        given[at] = ordered[factors->column_place[at / parts] * parts + at % parts];
}

int64_t bsv_supernodal_bytes(const bsv_analysis *analysis, bool is_complex) {
    /* Each entry takes a value, and about half of them an index. Pivoting, and the copies by which
     * the arrays grow, add a quarter. The last term is for the panels and the other work arrays. */
    const double value = is_complex ? 16 : 8;
    const double bytes = 1.25 * analysis->ordering.entries * (value + 2) +
                         (PANEL_COLUMNS * (value + 8) + 2 * value + 96) * analysis->pattern->rows;
    return bytes < 0x1p62 ? (int64_t)bytes : BSV_TOO_LARGE;
}

bsv_code bsv_supernodal_check_size(const bsv_analysis *analysis, bsv_error *error) {
    const double entries = analysis->ordering.entries;
    if (entries < INT32_MAX && analysis->pattern->count < INT32_MAX / FIRST_FILL)
        return BSV_SUCCESS;
    return BSV_FAIL(
        error, BSV_INVALID,
        "one item has %d entries, and its sparse factors would have %.3g and take %s or "
        "more; that is too many for SuperLU's 32-bit indices",
        analysis->pattern->count, entries,
        bsv_bytes_text(bsv_supernodal_bytes(analysis, false)).text);
}
