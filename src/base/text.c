#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void bsv_append(char *buffer, size_t size, const char *format, ...) {
    const size_t used = strlen(buffer);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer + used, size - used, format, arguments);
    va_end(arguments);
}

bsv_text bsv_bytes_text(int64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    bsv_text result;
    if (bytes < 1024) {
        snprintf(result.text, sizeof result.text, "%" PRId64 " bytes", bytes);
        return result;
    }
    double value = (double)bytes / 1024;
    int unit = 0;
    for (; value >= 1024; unit++)
        value /= 1024;
    snprintf(result.text, sizeof result.text, "%s%.1f %s", bytes == INT64_MAX ? "over " : "", value,
             units[unit]);
    return result;
}

const char *bsv_plural(int64_t count) {
    return count == 1 ? "" : "s";
}

/* The length of the UTF-8 sequence at `at`, or 0 if there is none. */
static int sequence_length(const unsigned char *at) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xC0 || at[0] >= 0xF8)
        return 0;
    const int length = 2 + (at[0] >= 0xE0) + (at[0] >= 0xF0);
    uint32_t point = at[0] & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3FU);
    }
    const int surrogate = point >= 0xD800 && point < 0xE000;
    return point < smallest[length] || point > 0x10FFFF || surrogate ? 0 : length;
}

char *bsv_valid_utf8(const char *text) {
    char *copy = strdup(text);
    for (char *at = copy; at && *at;) {
        const int length = sequence_length((unsigned char *)at);
        if (length == 0)
            *at++ = '?';
        at += length;
    }
    return copy;
}
