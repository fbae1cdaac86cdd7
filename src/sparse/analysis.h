/* What is worked out once for the pattern of a sparse batch: its structural rank, an ordering that
 * keeps the factors sparse, and the fill that the ordering predicts.
 *
 * LU is ordered by KLU (Davis and Palamadai Natarajan, "Algorithm 907: KLU", ACM Trans. Math.
 * Software, 2010) and by sparse/ordering.h, and QR by CXSparse (Davis, "Direct Methods for Sparse
 * Linear Systems", SIAM, 2006). */
#pragma once

#include "sparse/front_tree.h"
#include "sparse/fronts.h"
#include "sparse/ordering.h"
#include "sparse/program.h"

/* How an operation factors a sparse matrix. L D Lᴴ needs a symmetric pattern with its diagonal. */
typedef enum {
    BSV_NO_FACTORIZATION,
    BSV_SPARSE_LU,
    BSV_SPARSE_QR,
    BSV_SPARSE_LDL
} bsv_factorization;

/* The analysis of one pattern. If that lacks full column rank, it has no orderings but `fronts`. */
typedef struct {
    const bsv_pattern *pattern;
    int32_t structural_rank; /* the highest rank that any values can give the pattern */
    double factor_entries, multiply_adds; /* predicted for one item, by LU or QR as was asked */
    int64_t bytes;                        /* the memory that the analysis itself takes */
    bool is_hermitian;                    /* it is for L D Lᴴ */
    bool depends_on_sample;               /* its pivots come from the values of some item */

    /* The factors are so large that LU on the CPU is supernodal, unless KLU is asked for. */
    bool prefers_supernodes;
    bool splits_little;    /* the block triangular form saves little work */
    bsv_ordering ordering; /* for supernodal factors */
    void *klu;             /* a klu_symbolic: the matching and ordering for LU */
    bsv_fronts fronts;     /* for least squares on the CPU */
    void *cxsparse;        /* a cs_dis: the ordering for QR on the GPU, or NULL if there is none */
    double qr_entries;     /* predicted for the QR factors of one item */
    const int32_t *qr_row_place; /* where the ordering for QR moves each row */
    int32_t *qr_column_place;    /* where the ordering for QR moves each column */
    bsv_lu_program program;      /* LU for the GPU; empty until bsv_choose_pivots is called */
    bsv_front_tree tree;         /* the same for larger factors: see sparse/front_pivots.h */
    int32_t *moved_rows;         /* the matching for cuDSS, or NULL */
} bsv_analysis;

/* Analyzes `pattern` for the factorization `kind`, and fills in `*analysis`. The pattern must
 * outlive the analysis. Free the analysis even after a failure. */
bsv_code bsv_analyze(const bsv_pattern *pattern, bsv_factorization kind, bsv_analysis *analysis,
                     bsv_error *error);

/* Frees what an analysis holds, but not its pattern. */
void bsv_analysis_free(bsv_analysis *analysis);

/* Adds the ordering for supernodal factors to an analysis, unless it is there already. */
bsv_code bsv_analyze_supernodes(bsv_analysis *analysis, bsv_error *error);

/* Adds the ordering for QR to an analysis. It does nothing if that ordering is already there, or if
 * the pattern lacks full column rank. */
bsv_code bsv_analyze_qr(bsv_analysis *analysis, bsv_error *error);

/* Returns the structural rank of a pattern that is given by columns: the most entries of which no
 * two share a row or a column. The result is negative if memory runs out. */
int32_t bsv_structural_rank(int32_t rows, int32_t columns, int32_t *column_start, int32_t *row);

/* Returns the number of entries in the factors of one item. It is exact once pivots have been
 * chosen, and a prediction before. */
static inline double bsv_factor_entries(const bsv_analysis *analysis, bool is_supernodal) {
    if (is_supernodal)
        return analysis->ordering.entries;
    if (analysis->tree.fronts)
        return 2 * (double)analysis->tree.half_factors - analysis->pattern->rows;
    return analysis->program.slots > 0 ? (double)analysis->program.slots : analysis->factor_entries;
}

/* Returns whether the structural rank equals the number of columns. If it does not, every item is
 * rank-deficient. */
static inline bool bsv_has_full_column_rank(const bsv_analysis *analysis) {
    return analysis->structural_rank == analysis->pattern->columns;
}
