/* An ordering of the rows and columns of a square pattern that keeps the factors sparse, as long as
 * the pivots are taken from the diagonal. It is found on the graph of A + Aᵀ, by approximate
 * minimum degree (Amestoy, Davis and Duff, SIAM J. Matrix Anal. Appl. 17, 1996). If that leaves
 * much work, METIS's nested dissection is tried too (Karypis and Kumar, SIAM J. Sci. Comput. 20,
 * 1998). The choice depends on the pattern alone, so an item's bits do not depend on its batch. */
#pragma once

#include "sparse/pattern.h"

typedef struct {
    int32_t *place; /* where each row and column goes; NULL if there is no ordering */
    /* For each place: its parent in the elimination tree or −1, and the length of its column of L.
     * Both lie in the allocation of `place`. */
    int32_t *parent, *length;
    double entries, multiply_adds; /* of L and U together */
    bool is_dissected;             /* it is METIS's */
} bsv_ordering;

/* Fills in `*ordering`. Free its `place` even after a failure. `by_degree` lists the rows in their
 * order by minimum degree if that is known, and is otherwise NULL. */
bsv_code bsv_order_symmetrically(const bsv_pattern *pattern, const int *by_degree,
                                 bsv_ordering *ordering, bsv_error *error);

/* Does the same by nested dissection, whether or not that saves work. */
bsv_code bsv_order_by_dissection(const bsv_pattern *pattern, bsv_ordering *ordering,
                                 bsv_error *error);
