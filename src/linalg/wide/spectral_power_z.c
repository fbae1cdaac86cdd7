/* The powers of an eigenvalue, which sqrtm and powm share. */
#include <math.h>

#include "linalg/wide/spectral.h"

bsv_image bsv_power_of(bsv_eigenvalue eigenvalue, double power) {
    const double size = fabs(eigenvalue.value);
    const bool is_whole = power == rint(power);
    if (power == 0)
        return (bsv_image){.value = 1};
    if (bsv_may_be_zero(eigenvalue) && power < 0)
        return (bsv_image){.status = size == 0 ? BSV_UNDEFINED : BSV_ILL_CONDITIONED};
    if (size <= eigenvalue.error && power < 1)
        return (bsv_image){.error = pow(eigenvalue.error, power)};
    if (eigenvalue.value < 0 && !is_whole)
        return (bsv_image){.status = bsv_may_be_zero(eigenvalue) ? BSV_OK : BSV_UNDEFINED};
    const double value = pow(eigenvalue.value, power);
    return (bsv_image){BSV_OK, value,
                       size > 0 ? fabs(value * power) * (eigenvalue.error / size) : 0};
}
