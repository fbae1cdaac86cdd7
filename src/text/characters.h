/* The characters of a line that are spelled in more than one way. Texts are closed by a NUL. */
#pragma once

#include <stddef.h>
#include <string.h>

#define BSV_LINE_ENDS "\r\n"
#define BSV_NO_BREAK_SPACE "\xC2\xA0"
#define BSV_BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define BSV_MINUS_SIGN "\xE2\x88\x92"
#define BSV_DOS_END_OF_FILE '\x1A'

/* Each gives the bytes of the character at `at` if it is of that kind, and else 0. */
static inline size_t bsv_minus_at(const char *at) {
    if (*at == '-')
        return 1;
    return *at == *BSV_MINUS_SIGN && strncmp(at, BSV_MINUS_SIGN, 3) == 0 ? 3 : 0;
}

static inline size_t bsv_space_at(const char *at) {
    if (*at == ' ')
        return 1;
    return at[0] == BSV_NO_BREAK_SPACE[0] && at[1] == BSV_NO_BREAK_SPACE[1] ? 2 : 0;
}

/* A space, a tab, or a mark that takes no room. */
static inline size_t bsv_blank_at(const char *at) {
    if (*at == '\t' || *at == BSV_DOS_END_OF_FILE)
        return 1;
    if (*at == *BSV_BYTE_ORDER_MARK && strncmp(at, BSV_BYTE_ORDER_MARK, 3) == 0)
        return 3;
    return bsv_space_at(at);
}

static inline const char *bsv_skip_blanks(const char *at, const char *end) {
    for (size_t bytes = 0; at < end && (bytes = bsv_blank_at(at));)
        at += bytes;
    return at;
}

static inline size_t bsv_digits_at(const char *at) {
    return strspn(at, "0123456789");
}
