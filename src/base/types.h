/* The names, sizes and precisions of the scalar types, and access to arrays whose type is known
 * only at run time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "batchsolve.h"

/* How many types a matrix may have, and how many statuses a finished item may have. */
enum { BSV_TYPE_COUNT = 4, BSV_FINAL_STATUS_COUNT = BSV_UNDEFINED + 1 };

/* Returns whether an item with this status was solved, and is not ok. */
static inline bool bsv_is_failure(unsigned status) {
    return status != BSV_OK && status != BSV_SKIPPED && status != BSV_PENDING;
}

/* The names of the four types that a matrix may have, indexed by bsv_type and followed by NULL. */
extern const char *const bsv_type_names[];

/* Returns NumPy's name for any bsv_type, including the integer types. */
const char *bsv_type_name(bsv_type type);

/* Returns the floating-point type that is real or complex, in single or double precision. */
bsv_type bsv_type_of(bool is_complex, bool is_double);

/* Returns whether the type is complex64 or complex128. */
bool bsv_type_is_complex(bsv_type type);

/* Returns whether the type is float64 or complex128. */
bool bsv_type_is_double(bsv_type type);

/* Returns the real type that has the same precision as `type`. */
bsv_type bsv_type_real(bsv_type type);

/* Returns the bytes in one number of the type. */
int64_t bsv_type_size(bsv_type type);

/* Stores `value` in an array of a floating-point `type`. `index` counts real numbers, so the parts
 * of complex element k have the indices 2k and 2k + 1. */
static inline void bsv_store_real(bsv_type type, void *array, int64_t index, double value) {
    if (type == BSV_FLOAT64 || type == BSV_COMPLEX128)
        ((double *)array)[index] = value;
    else
        ((float *)array)[index] = (float)value;
}

/* Returns one real number of an array of `type`. `index` counts as it does for bsv_store_real. */
static inline double bsv_load_real(bsv_type type, const void *array, int64_t index) {
    return type == BSV_FLOAT64 || type == BSV_COMPLEX128 ? ((const double *)array)[index]
                                                         : ((const float *)array)[index];
}

/* Sets `count` elements of `array` to real + i·imaginary. A real type ignores `imaginary`. */
void bsv_fill(bsv_type type, void *array, int64_t count, double real, double imaginary);

/* Returns eps, the distance from 1 to the next larger number of the type. */
double bsv_type_epsilon(bsv_type type);
