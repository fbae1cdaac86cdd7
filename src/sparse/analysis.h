/* What is worked out once for a pattern: orderings, and the fill that they predict. */
#pragma once

#include "sparse/program.h"

typedef enum { BSV_NO_FACTORIZATION, BSV_SPARSE_LU, BSV_SPARSE_QR } bsv_factorization;

typedef struct {
    const bsv_pattern *pattern;
    int32_t structural_rank;
    double factor_entries, multiply_adds; /* of one item, by the factorization asked for */
    int64_t bytes;                        /* that the analysis itself takes */

    void *klu;      /* a klu_symbolic: the matching and ordering for LU */
    void *cxsparse; /* a cs_dis, for QR; NULL if the pattern cannot have full column rank */
    double qr_entries;
    const int32_t *qr_row_place; /* where that ordering moves each row and column */
    int32_t *qr_column_place;
    bsv_lu_program program; /* once pivots are chosen */
} bsv_analysis;

/* Free the analysis also after a failure. `pattern` must outlive it. */
bsv_code bsv_analyze(const bsv_pattern *pattern, bsv_factorization kind, bsv_analysis *analysis,
                     bsv_error *error);
void bsv_analysis_free(bsv_analysis *analysis);

/* Adds what QR needs to an analysis that was made for LU. */
bsv_code bsv_analyze_qr(bsv_analysis *analysis, bsv_error *error);

/* The size of a largest matching of the entries given by columns. Negative if memory runs out. */
int32_t bsv_structural_rank(int32_t rows, int32_t columns, int32_t *column_start, int32_t *row);

/* Exact once pivots are chosen, and predicted before. */
static inline double bsv_factor_entries(const bsv_analysis *analysis) {
    return analysis->program.slots > 0 ? (double)analysis->program.slots : analysis->factor_entries;
}

static inline bool bsv_has_full_column_rank(const bsv_analysis *analysis) {
    return analysis->structural_rank == analysis->pattern->columns;
}
