/* Measures how much the terms of one item of a sweep cancel, so that the rcond from its first try
 * can be corrected. core/sweep.h has the formula, and core/sweep_sizes.h the reason. */
#include "core/sweep_weights.h"
#include "cpu/implementation.h"
#include "cpu/typed/entries.h"

double TYPED(bsv_cpu_cancellation)(const bsv_sweep *sweep, const void *weights, const void *item) {
    const bsv_sweep_lines *lines = &sweep->lines;
    const scalar *entries = item, *weight = weights;
    double most = 1;
    for (int64_t line = 0; line < lines->count; line++) {
        double terms = lines->weights > 0 ? 0 : lines->sizes[line], largest = 0;
        for (int64_t t = 0; t < lines->weights; t++)
            terms += largest_part(weight[t]) * lines->sizes[line * lines->weights + t];
        for (int64_t k = lines->start[line]; k < lines->start[line + 1]; k++) {
            const double size = lines->share[k] * largest_part(entries[lines->place[k]]);
            largest = size > largest ? size : largest;
        }
        if (terms > most * largest)
            most = terms / largest;
    }
    return most;
}
