/* With a mask or with sizes, the items of a batch fall into *groups*. Those of one group are not
 * masked and have one size, and are solved as a problem of their own that has neither. So no method
 * knows of masks or sizes, and an item has the bits that it has in a batch of its own size. */
#pragma once

#include "core/problem.h"

/* For a batch whose mask and sizes are in host memory, returns whether an item is masked, by 0 or
 * NaN. */
bool bsv_is_masked(const bsv_problem *problem, const bsv_batch *batch, int64_t item);

/* For such a batch, writes the indices of the other items to `items`, and returns their number. */
int64_t bsv_list_unmasked(const bsv_problem *problem, const bsv_batch *batch, int32_t *items);

/* For such a batch, returns the rows and columns of the block of A that is an item. They are 0 if
 * the sizes give a number that is not whole, or a block that A does not have. */
bsv_matrix_size bsv_size_of_item(const bsv_problem *problem, const bsv_batch *batch, int64_t item);

/* Writes those sizes for `count` listed items, each at its own index. Returns whether all of them
 * are square. */
bool bsv_list_sizes(const bsv_problem *problem, const bsv_batch *batch, const int32_t *items,
                    int64_t count, int32_t *rows, int32_t *columns);

/* Returns the size of the matrix that is built from a block of the size `stored`. */
bsv_matrix_size bsv_built_size(const bsv_problem *problem, bsv_matrix_size stored);

/* Sets `*group` to the problem of the group that has this item. It refuses a size that is out of
 * range, or that the operation or an option cannot take. The message does not name the item. */
bsv_code bsv_define_group(const bsv_problem *problem, const bsv_batch *batch, int64_t item,
                          bsv_problem *group, bsv_error *error);

/* Refuses sizes for an A whose items are not dense arrays. */
bsv_code bsv_check_padded_source(const bsv_problem *problem, bool is_stored_dense,
                                 bsv_error *error);
