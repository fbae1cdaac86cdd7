#include "core/options.h"

#include <stddef.h>

const char *const bsv_uplo_names[] = {"full", "lower", "upper", NULL};
const char *const bsv_phase_names[] = {"largest", "first", "last", NULL};
const char *const bsv_assumption_names[] = {"general", "spd", "hermitian", "lower", "upper", NULL};
const char *const bsv_sort_names[] = {"real", "magnitude", NULL};
const char *const bsv_b_items_names[] = {"", "vectors", "matrices", NULL};
const char *const bsv_device_names[] = {"auto", "cpu", "gpu", NULL};
const char *const bsv_order_names[] = {"", "row", "column", NULL};

const char *bsv_device_name(bsv_device device) {
    return bsv_device_names[device];
}
