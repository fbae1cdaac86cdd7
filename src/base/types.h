/* Facts about the four scalar types and the statuses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "batchsolve.h"

enum { BSV_TYPE_COUNT = 4, BSV_FINAL_STATUS_COUNT = BSV_INACCURATE + 1 };

/* The names of the four types that matrices may have, indexed by bsv_type and closed by NULL. */
extern const char *const bsv_type_names[];

/* NumPy's name for any bsv_type. */
const char *bsv_type_name(bsv_type type);

bsv_type bsv_type_of(bool is_complex, bool is_double);
bool bsv_type_is_complex(bsv_type type);
bool bsv_type_is_double(bsv_type type);
bsv_type bsv_type_real(bsv_type type);
int64_t bsv_type_size(bsv_type type);

/* Sets one of the real numbers that an array of `type` consists of. */
static inline void bsv_store_real(bsv_type type, void *array, int64_t index, double value) {
    if (type == BSV_FLOAT64 || type == BSV_COMPLEX128)
        ((double *)array)[index] = value;
    else
        ((float *)array)[index] = (float)value;
}

static inline double bsv_load_real(bsv_type type, const void *array, int64_t index) {
    return type == BSV_FLOAT64 || type == BSV_COMPLEX128 ? ((const double *)array)[index]
                                                         : ((const float *)array)[index];
}

/* Sets `count` numbers of `type`. A real type takes no imaginary part. */
void bsv_fill(bsv_type type, void *array, int64_t count, double real, double imaginary);

/* The distance from 1 to the next number of the type. */
double bsv_type_epsilon(bsv_type type);
