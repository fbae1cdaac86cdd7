/* Recognizes characters that a text can spell in more than one way, such as the minus sign. Every
 * text ends with a NUL. */
#pragma once

#include <stddef.h>
#include <string.h>

#define BSV_LINE_ENDS "\r\n"
#define BSV_NO_BREAK_SPACE "\xC2\xA0"
#define BSV_BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define BSV_MINUS_SIGN "\xE2\x88\x92"
#define BSV_DOS_END_OF_FILE '\x1A'

/* Returns the length in bytes of the hyphen or Unicode minus sign at `at`, or 0 if there is
 * none. */
static inline size_t bsv_minus_at(const char *at) {
    if (*at == '-')
        return 1;
    return *at == *BSV_MINUS_SIGN && strncmp(at, BSV_MINUS_SIGN, 3) == 0 ? 3 : 0;
}

/* Returns the length in bytes of the space or no-break space at `at`, or 0 if there is none. */
static inline size_t bsv_space_at(const char *at) {
    if (*at == ' ')
        return 1;
    return at[0] == BSV_NO_BREAK_SPACE[0] && at[1] == BSV_NO_BREAK_SPACE[1] ? 2 : 0;
}

/* Returns the length in bytes of the blank at `at`, or 0 if there is none. A blank is a space, a
 * tab, a byte order mark or DOS's end-of-file character. */
static inline size_t bsv_blank_at(const char *at) {
    if (*at == '\t' || *at == BSV_DOS_END_OF_FILE)
        return 1;
    if (*at == *BSV_BYTE_ORDER_MARK && strncmp(at, BSV_BYTE_ORDER_MARK, 3) == 0)
        return 3;
    return bsv_space_at(at);
}

/* Returns the first place from `at` on that is not a blank, or `end`. */
static inline const char *bsv_skip_blanks(const char *at, const char *end) {
    for (size_t bytes = 0; at < end && (bytes = bsv_blank_at(at));)
        at += bytes;
    return at;
}

/* Returns how many decimal digits follow in a row from `at`. */
static inline size_t bsv_digits_at(const char *at) {
    return strspn(at, "0123456789");
}
