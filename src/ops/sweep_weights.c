#include "ops/sweep_weights.h"

#include <math.h>
#include <string.h>

double complex bsv_sweep_weight(const bsv_sweep *sweep, bsv_type type, const void *stored,
                                int64_t index) {
    const int64_t term = sweep->is_split ? index / 2 : index;
    double parts[2] = {0, 0};
    if (sweep->axes > 0) {
        /* Whole turns are dropped exactly, so a far lattice vector loses no digits. */
        double turns = 0;
        for (int axis = 0; axis < sweep->axes; axis++) {
            const double k = ((const double *)stored)[axis],
                         r = sweep->lattice[term * sweep->axes + axis];
            turns += fma(k, r, -rint(k * r));
        }
        sincos(2 * M_PI * (turns - rint(turns)), &parts[1], &parts[0]);
    } else {
        const int count = 1 + bsv_type_is_complex(type);
        for (int part = 0; part < count; part++)
            parts[part] = bsv_load_real(type, stored, count * term + part);
    }
    if (sweep->is_split)
        return parts[index % 2];
    double complex weight = 0;
    memcpy(&weight, parts, sizeof weight);
    return weight;
}
