#include "base/types.h"

#include <float.h>
#include <stddef.h>

const char *const bsv_type_names[] = {"float32", "float64", "complex64", "complex128", NULL};

bsv_type bsv_type_of(bool is_complex, bool is_double) {
    if (is_complex)
        return is_double ? BSV_COMPLEX128 : BSV_COMPLEX64;
    return is_double ? BSV_FLOAT64 : BSV_FLOAT32;
}

bool bsv_type_is_complex(bsv_type type) {
    return type == BSV_COMPLEX64 || type == BSV_COMPLEX128;
}

bool bsv_type_is_double(bsv_type type) {
    return type == BSV_FLOAT64 || type == BSV_COMPLEX128;
}

bsv_type bsv_type_real(bsv_type type) {
    return bsv_type_of(false, bsv_type_is_double(type));
}

int64_t bsv_type_size(bsv_type type) {
    static const int64_t sizes[] = {4, 8, 8, 16, 4, 1, 8};
    return sizes[type];
}

const char *bsv_type_name(bsv_type type) {
    static const char *const integers[] = {"int32", "uint8", "int64"};
    return type < BSV_INT32 ? bsv_type_names[type] : integers[type - BSV_INT32];
}

void bsv_fill(bsv_type type, void *array, int64_t count, double real, double imaginary) {
    const bool is_complex = bsv_type_is_complex(type);
    for (int64_t i = 0; i < count; i++) {
        bsv_store_real(type, array, is_complex ? 2 * i : i, real);
        if (is_complex)
            bsv_store_real(type, array, 2 * i + 1, imaginary);
    }
}

double bsv_type_epsilon(bsv_type type) {
    return bsv_type_is_double(type) ? DBL_EPSILON : FLT_EPSILON;
}

const char *bsv_status_name(unsigned status) {
    static const char *const names[BSV_FINAL_STATUS_COUNT] = {
        "ok",       "nonfinite",       "not_hermitian",  "not_positive_definite",
        "singular", "ill_conditioned", "no_convergence", "inaccurate",
        "skipped",  "undefined"};
    if (status < BSV_FINAL_STATUS_COUNT)
        return names[status];
    return status == BSV_PENDING ? "pending" : "unknown";
}
