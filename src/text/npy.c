#include "text/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

#define MAGIC "\x93NUMPY"
#define DAMAGED "its .npy header is damaged"

bool bsv_is_npy(const char *start, int64_t length) {
    return length >= 6 && memcmp(start, MAGIC, 6) == 0;
}

/* Of a key in the header's dictionary, or "". */
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bsv_code parse_type(const char *text, bsv_npy *npy, bsv_error *error) {
    static const char *const known[] = {"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                        "u4", "u8", "f2", "f4", "f8", "c8", "c16"};
    const size_t length = strcspn(text, "'\"");
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (length != strlen(known[i]) + 1 || !strchr("<>|=", *text) ||
            strncmp(text + 1, known[i], length - 1) != 0)
            continue;
        npy->kind = text[1];
        npy->size = (int)strtol(known[i] + 1, NULL, 10);
        npy->is_swapped = *text == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<');
        npy->type =
            bsv_type_of(npy->kind == 'c',
                        npy->kind == 'c' ? npy->size == 16 : npy->kind != 'f' || npy->size == 8);
        return BSV_SUCCESS;
    }
    return BSV_FAIL(error, BSV_INVALID,
                    "its dtype is '%.*s'; expected numbers of up to double precision",
                    (int)bsv_min((int64_t)length, 20), text);
}

static bool parse_shape(const char *at, bsv_shape *shape) {
    if (*at++ != '(')
        return false;
    while (isdigit((unsigned char)*at) && shape->rank < BSV_MAX_RANK - 2) {
        char *end = NULL;
        shape->dims[shape->rank++] = strtoll(at, &end, 10);
        at = end + strspn(end, "L, ");
    }
    return *at == ')';
}

bsv_code bsv_npy_parse(const char *start, int64_t length, int64_t file_bytes, bsv_npy *npy,
                       bsv_error *error) {
    *npy = (bsv_npy){0};
    if (length < 12)
        return BSV_FAIL(error, BSV_INVALID, DAMAGED);
    const int count_bytes = start[6] == 1 ? 2 : 4;
    int64_t header_bytes = 0;
    for (int i = count_bytes - 1; i >= 0; i--)
        header_bytes = header_bytes << 8 | (unsigned char)start[8 + i];
    npy->offset = 8 + count_bytes + header_bytes;
    if (npy->offset > bsv_min(length, BSV_LONGEST_NPY_HEADER))
        return BSV_FAIL(error, BSV_INVALID, DAMAGED);
    char header[BSV_LONGEST_NPY_HEADER] = "";
    memcpy(header, start + 8 + count_bytes, (size_t)header_bytes);
    BSV_TRY(parse_type(value_of(header, "descr"), npy, error));
    const char order = *value_of(header, "fortran_order");
    npy->is_fortran = order == 'T';
    if (!parse_shape(value_of(header, "shape"), &npy->shape) || (order != 'T' && order != 'F'))
        return BSV_FAIL(error, BSV_INVALID, DAMAGED);
    const int64_t needed = bsv_mul(bsv_shape_count(&npy->shape), npy->size);
    if (needed != file_bytes - npy->offset)
        return BSV_FAIL(error, BSV_INVALID,
                        "its shape %s calls for %" PRId64
                        " bytes of data, and the file has %" PRId64,
                        bsv_shape_text(&npy->shape).text, needed, file_bytes - npy->offset);
    return BSV_SUCCESS;
}

static double from_half(uint16_t bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31
                            ? (fraction ? NAN : INFINITY)
                            : ldexp(exponent ? fraction + 1024 : 2 * fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

static double real_at(const bsv_npy *npy, int size, const unsigned char *stored) {
    union {
        unsigned char bytes[8];
        int8_t i1;
        int16_t i2;
        int32_t i4;
        int64_t i8;
        uint16_t u2;
        uint32_t u4;
        uint64_t u8;
        float f4;
        double f8;
    } as = {{0}};
    for (int i = 0; i < size; i++)
        as.bytes[i] = stored[npy->is_swapped ? size - 1 - i : i];
    if (npy->kind == 'i')
        return size == 1 ? as.i1 : (size == 2 ? as.i2 : (size == 4 ? as.i4 : (double)as.i8));
    if (npy->kind == 'u' || npy->kind == 'b')
        return size == 1 ? as.bytes[0] : (size == 2 ? as.u2 : (size == 4 ? as.u4 : (double)as.u8));
    return size == 2 ? from_half(as.u2) : (size == 4 ? as.f4 : as.f8);
}

double complex bsv_npy_value(const bsv_npy *npy, const void *stored) {
    if (npy->kind != 'c')
        return real_at(npy, npy->size, stored);
    const int half = npy->size / 2;
    const double parts[] = {real_at(npy, half, stored),
                            real_at(npy, half, (const unsigned char *)stored + half)};
    double complex value = 0;
    memcpy(&value, parts, sizeof value);
    return value;
}
