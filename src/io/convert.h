/* Changes the type or the order of items in memory. */
#pragma once

#include "base/types.h"

/* Converts `count` items of `elements` numbers each from `source` to `target`. The type `to` must
 * be complex if `from` is. An item that is too large for single precision gets Inf, and one that is
 * too small gets a NaN instead of becoming zeros, so that both end as `nonfinite`. */
void bsv_convert(bsv_type from, const void *source, bsv_type to, void *target, int64_t count,
                 int64_t elements);

/* Transposes each of `count` items in place, from rows × columns to columns × rows. `size` is the
 * bytes of one number, and `scratch` has room for one item. */
void bsv_transpose_items(void *items, int64_t count, int64_t rows, int64_t columns, int64_t size,
                         void *scratch);
