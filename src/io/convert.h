#pragma once

#include "base/types.h"

/* Converts `count` items of `elements` numbers each. `to` is complex if `from` is. An item too
 * large for single precision gets Inf, and one too small for it gets NaN instead of becoming zeros,
 * so that both end as `nonfinite`. */
void bsv_convert(bsv_type from, const void *source, bsv_type to, void *target, int64_t count,
                 int64_t elements);
