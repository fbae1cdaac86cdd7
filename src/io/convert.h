#pragma once

#include "base/types.h"

/* Converts `count` items of `elements` numbers each. `to` is complex if `from` is. An item too
 * large for single precision gets Inf, and one too small for it gets NaN instead of becoming zeros,
 * so that both end as `nonfinite`. */
void bsv_convert(bsv_type from, const void *source, bsv_type to, void *target, int64_t count,
                 int64_t elements);

/* Turns each of `count` items from rows × columns into columns × rows. `scratch` holds one. */
void bsv_transpose_items(void *items, int64_t count, int64_t rows, int64_t columns, int64_t size,
                         void *scratch);
