#include "text/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/parse.h"
#include "base/size.h"

#define MAGIC "\x93NUMPY"
#define DAMAGED "its .npy header is damaged"

bool bsv_is_npy(const char *start, int64_t length) {
    return length >= 6 && memcmp(start, MAGIC, 6) == 0;
}

/* The bytes before the dictionary: the magic, the version, and the dictionary's length. */
static int preamble_bytes(const char *start) {
    return start[6] == 1 ? 10 : 12;
}

bsv_code bsv_npy_find_data(const char *start, int64_t length, int64_t file_bytes, int64_t *offset,
                           bsv_error *error) {
    if (length < BSV_NPY_PREAMBLE || start[6] < 1 || start[6] > 3)
        return BSV_FAIL(error, BSV_INVALID, DAMAGED);
    int64_t dictionary_bytes = 0;
    for (int i = preamble_bytes(start) - 1; i >= 8; i--)
        dictionary_bytes = dictionary_bytes << 8 | (unsigned char)start[i];
    *offset = preamble_bytes(start) + dictionary_bytes;
    if (*offset > bsv_min(file_bytes, BSV_LONGEST_NPY_HEADER))
        return BSV_FAIL(error, BSV_INVALID, DAMAGED);
    return BSV_SUCCESS;
}

/* The dictionary is a Python literal, with any white space between its tokens. Each take_ function
 * moves `*at` past what it reads, and returns false if that is not there. */
static bool take_word(const char **at, const char *word) {
    *at += strspn(*at, " \t\r\n");
    const bool is_there = strncmp(*at, word, strlen(word)) == 0;
    *at += is_there ? strlen(word) : 0;
    return is_there;
}

static bool take_string(const char **at, bsv_text *text) {
    (void)take_word(at, "u");
    const char quote = **at, *end = quote == '\'' || quote == '"' ? strchr(*at + 1, quote) : NULL;
    if (!end)
        return false;
    *text = (bsv_text){""};
    bsv_append(text->text, sizeof text->text, "%.*s", (int)bsv_min(end - *at - 1, 40), *at + 1);
    *at = end + 1;
    return true;
}

static bool take_shape(const char **at, bsv_shape *shape) {
    *shape = (bsv_shape){0};
    if (!take_word(at, "("))
        return false;
    while (!take_word(at, ")")) {
        if (shape->rank == BSV_MAX_RANK - 2 || !bsv_take_integer(at, &shape->dims[shape->rank++]))
            return false;
        (void)take_word(at, "L");
        if (!take_word(at, ","))
            return take_word(at, ")");
    }
    return true;
}

static bsv_code parse_type(const char *descr, bsv_npy *npy, bsv_error *error) {
    /* NumPy can spell a dtype by its kind and size, by one letter, or by its name. */
    static const struct {
        const char *code, *letters, *name;
        int size;
    } types[] = {
        {"b1", "?", "bool", 1},      {"i1", "b", "int8", 1},        {"i2", "h", "int16", 2},
        {"i4", "i", "int32", 4},     {"i8", "lqpn", "int64", 8},    {"u1", "B", "uint8", 1},
        {"u2", "H", "uint16", 2},    {"u4", "I", "uint32", 4},      {"u8", "LQPN", "uint64", 8},
        {"f2", "e", "float16", 2},   {"f4", "f", "float32", 4},     {"f8", "d", "float64", 8},
        {"c8", "F", "complex64", 8}, {"c16", "D", "complex128", 16}};
    const bool names_order = *descr && strchr("<>|=", *descr);
    const char *name = descr + names_order;
    npy->is_big_endian = *descr == '>' || (*descr != '<' && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        const bool is_letter = strlen(name) == 1 && strchr(types[i].letters, *name);
        if (!is_letter && strcmp(name, types[i].code) != 0 && strcmp(name, types[i].name) != 0)
            continue;
        npy->kind = *types[i].code;
        npy->size = types[i].size;
        const bool is_single =
            (npy->kind == 'f' && npy->size <= 4) || (npy->kind == 'c' && npy->size == 8);
        npy->type = bsv_type_of(npy->kind == 'c', !is_single);
        return BSV_SUCCESS;
    }
    return BSV_FAIL(error, BSV_INVALID,
                    "its dtype is '%s'; expected numbers of up to double precision", descr);
}

static bsv_code parse_dictionary(const char *at, bsv_npy *npy, bsv_error *error) {
    bool has_type = false, has_order = false, has_shape = false, is_sound = take_word(&at, "{");
    while (is_sound && !take_word(&at, "}")) {
        bsv_text key = {""}, descr = {""};
        is_sound = take_string(&at, &key) && take_word(&at, ":");
        if (is_sound && strcmp(key.text, "descr") == 0) {
            if (take_word(&at, "["))
                return BSV_FAIL(error, BSV_INVALID, "its dtype has fields; expected plain numbers");
            is_sound = has_type = take_string(&at, &descr);
            if (has_type)
                BSV_TRY(parse_type(descr.text, npy, error));
        } else if (is_sound && strcmp(key.text, "fortran_order") == 0) {
            npy->is_fortran = take_word(&at, "True");
            is_sound = has_order = npy->is_fortran || take_word(&at, "False");
        } else {
            is_sound = has_shape =
                is_sound && !strcmp(key.text, "shape") && take_shape(&at, &npy->shape);
        }
        (void)take_word(&at, ",");
    }
    return is_sound && has_type && has_order && has_shape ? BSV_SUCCESS
                                                          : BSV_FAIL(error, BSV_INVALID, DAMAGED);
}

bsv_code bsv_npy_parse(const char *header, int64_t offset, int64_t file_bytes, bsv_npy *npy,
                       bsv_error *error) {
    *npy = (bsv_npy){.offset = offset};
    BSV_TRY(parse_dictionary(header + preamble_bytes(header), npy, error));
    const int64_t needed = bsv_mul(bsv_shape_count(&npy->shape), npy->size);
    if (needed != file_bytes - offset)
        return BSV_FAIL(error, BSV_INVALID,
                        "its shape %s calls for %" PRId64
                        " bytes of data, and the file has %" PRId64,
                        bsv_shape_text(&npy->shape).text, needed, file_bytes - offset);
    return BSV_SUCCESS;
}
