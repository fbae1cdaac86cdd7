/* Decides whether a sparse A keeps its pattern or is expanded to a dense matrix, and gives a kept
 * pattern the entries that its problem needs. Files and plans take the same steps. */
#pragma once

#include "core/operation.h"
#include "core/option_table.h"

typedef enum {
    BSV_EXPANDED,
    BSV_SPARSE,
    BSV_SPARSE_WITH_DIAGONAL, /* for a shift, or of a triangle */
    BSV_SPARSE_HERMITIAN      /* A and any B on one symmetric pattern with its diagonal */
} bsv_pattern_form;

/* Returns the storage that a request insists on, by naming a method. */
bsv_storage_wish bsv_storage_wish_of(const bsv_operation *operation,
                                     const bsv_solver_request *request);

/* Returns the name of the sparse method if the problem's operation could have expanded its matrix
 * and has not, and otherwise NULL. An output records it, so that later runs do the same. */
const char *bsv_chosen_sparse_method(const bsv_problem *problem);

/* Returns the form for a problem with a sparse A, which need not be defined yet. */
bsv_pattern_form bsv_pattern_form_of(const bsv_problem *problem, const bsv_sparse_facts *facts);

/* A clean pattern with its gather. */
typedef struct {
    bsv_pattern *pattern;
    bsv_gather *gather;
} bsv_gathered_pattern;

/* Brings the pattern of A into a `form` that is not BSV_EXPANDED, and that of B unless it is NULL.
 */
bsv_code bsv_form_patterns(const bsv_problem *problem, bsv_pattern_form form,
                           bsv_gathered_pattern a, bsv_gathered_pattern b, bsv_error *error);
