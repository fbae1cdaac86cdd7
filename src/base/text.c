#include "base/text.h"

#include <errno.h>
#include <iconv.h>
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

/* The conversion to UTF-32 serves only as a test: it stops at each byte that is not valid UTF-8. */
char *bsv_valid_utf8(const char *text) {
    iconv_t converter = iconv_open("UTF-32LE", "UTF-8");
    if ((intptr_t)converter == -1)
        return NULL;
    char *copy = strdup(text), *at = copy;
    for (size_t left = copy ? strlen(copy) : 0; left > 0;) {
        wchar_t points[64];
        char *end = (char *)points;
        size_t room = sizeof points;
        if (iconv(converter, &at, &left, &end, &room) == (size_t)-1 && errno != E2BIG) {
            *at++ = '?';
            left--;
        }
    }
    iconv_close(converter);
    return copy;
}
