/* The patterns of a plan's sparse A and B, and what has been worked out from them. */
#pragma once

#include "core/pattern_form.h"

typedef struct {
    bsv_stored_pattern stored; /* a copy of the caller's */
    int64_t entries;           /* once it is cleaned, and before it has its form */
    bool lacks_diagonal;       /* at that time */
    bool is_prepared;          /* the remaining members are complete */
    bsv_pattern_form form;     /* for which they were made; it depends on the inputs bound later */
    bsv_pattern pattern;       /* sorted and without duplicates */
    bool needs_gather;         /* the caller's values must be moved before they can be solved */
    bsv_gather gather;         /* moves those values to their places */
    bsv_sweep gathering;       /* the gather as a sweep, which is the form that engines take */
    bsv_analysis analysis;     /* of A's pattern, unless it is expanded */
} bsv_plan_pattern;

/* Sets `*sparse` to a new copy of an m × n CSR pattern, which is cleaned for `problem`. Destroy it
 * even after a failure. */
bsv_code bsv_plan_pattern_create(const bsv_problem *problem, int64_t m, int64_t n,
                                 const int32_t *indptr, const int32_t *indices,
                                 bsv_plan_pattern **sparse, bsv_error *error);

/* In the remaining functions, `sparse` holds the patterns of A and of B, and either may be NULL.
 *
 * Returns whether they are prepared for a problem, which need not be defined yet. */
bool bsv_plan_patterns_suit(bsv_plan_pattern *const sparse[2], const bsv_problem *problem);

/* Prepares them for that problem, in place of any earlier preparation. */
bsv_code bsv_plan_patterns_prepare(bsv_plan_pattern *const sparse[2], const bsv_problem *problem,
                                   bsv_error *error);

/* Returns about how many bytes a pattern holds, which may be NULL. */
int64_t bsv_plan_pattern_bytes(const bsv_plan_pattern *sparse);

/* Frees a pattern, which may be NULL. */
void bsv_plan_pattern_destroy(bsv_plan_pattern *sparse);
