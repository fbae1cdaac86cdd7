/* Changes the type or the order of items in memory. */
#pragma once

#include "base/shape.h"
#include "base/types.h"

/* Converts `count` items of `elements` numbers each from `source` to `target`. The type `to` must
 * be complex if `from` is. An item that is too large for single precision gets Inf, and one that is
 * too small gets a NaN instead of becoming zeros, so that both end as `nonfinite`. */
void bsv_convert(bsv_type from, const void *source, bsv_type to, void *target, int64_t count,
                 int64_t elements);

/* Reverses the axes of `count` items of the given `shape` in place, which transposes a matrix. An
 * element has `size` bytes, and `scratch` has room for one item. */
void bsv_reverse_axes(void *items, int64_t count, const bsv_shape *shape, int64_t size,
                      void *scratch);
