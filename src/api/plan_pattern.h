/* The pattern of a plan's sparse A, and what has been worked out from it. */
#pragma once

#include "core/problem.h"

/* How the items of a pattern are solved. That depends on the inputs that are bound later. */
typedef enum { BSV_EXPANDED, BSV_SPARSE, BSV_SPARSE_WITH_DIAGONAL } bsv_pattern_form;

typedef struct {
    bsv_stored_pattern stored; /* a copy of the caller's */
    bsv_pattern_form form;     /* for which the remaining members were made */
    bsv_pattern pattern;       /* sorted and without duplicates */
    bool needs_gather;         /* the caller's values must be moved before they can be solved */
    bsv_gather gather;         /* moves those values to their places */
    bsv_sweep gathering;       /* the gather as a sweep, which is the form that engines take */
    bsv_analysis analysis;
} bsv_plan_pattern;

/* Returns the form that a problem calls for, which need not be defined yet. */
bsv_pattern_form bsv_pattern_form_of(const bsv_problem *problem);

/* Sets `*sparse` to a new copy of an m × n CSR pattern, which is prepared for `problem`. Destroy it
 * even after a failure. */
bsv_code bsv_plan_pattern_create(const bsv_problem *problem, int64_t m, int64_t n,
                                 const int32_t *indptr, const int32_t *indices,
                                 bsv_plan_pattern **sparse, bsv_error *error);

/* Prepares the pattern again, in the form that `problem` calls for. After a failure it is as it
 * was. */
bsv_code bsv_plan_pattern_reform(bsv_plan_pattern *sparse, const bsv_problem *problem,
                                 bsv_error *error);

/* Returns about how many bytes a pattern holds, which may be NULL. */
int64_t bsv_plan_pattern_bytes(const bsv_plan_pattern *sparse);

/* Frees a pattern, which may be NULL. */
void bsv_plan_pattern_destroy(bsv_plan_pattern *sparse);
