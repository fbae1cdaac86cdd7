/* What verifying an output finds. */
#pragma once

#include "run/tally.h"

typedef struct {
    bsv_tally checked; /* of the items marked ok, with the status that verifying gave them */
    int64_t items;     /* in the output, whatever their status */
    double tolerance;
    /* Whether the results were computed again, as they are too few for a residual. The residuals
     * of `checked` are then relative differences. */
    bool is_recomputed;
    bool skips_vectors;   /* as another device or method may have chosen others */
    bool has_sums;        /* the items of the output are sums */
    int64_t unaffordable; /* sums that are ok and consistent, but were not computed again */
    int64_t mixed;        /* sums whose terms were solved with different options */
} bsv_verification;
