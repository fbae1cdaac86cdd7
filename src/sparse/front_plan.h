/* Makes the tree of sparse/front_tree.h for a pattern. */
#pragma once

#include "sparse/front_tree.h"
#include "sparse/ordering.h"

/* Fills in `*tree`. The `ordering` is that of the pattern once each row i has been moved to
 * moved[i], or of the pattern itself if `moved` is NULL. Free the tree even after a failure. */
bsv_code bsv_front_tree_make(const bsv_pattern *pattern, const int32_t *moved,
                             const bsv_ordering *ordering, bsv_front_tree *tree, bsv_error *error);

void bsv_front_tree_free(bsv_front_tree *tree);

/* Returns the bytes of the tree's arrays. */
int64_t bsv_front_tree_bytes(const bsv_front_tree *tree, const bsv_pattern *pattern);
