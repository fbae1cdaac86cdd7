#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void bsv_error_set(bsv_error *error, bsv_code code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = code;
}

void bsv_error_set_errno(bsv_error *error, bsv_code code, const char *format, ...) {
    const int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    bsv_append(error->message, sizeof error->message, ": %s", strerror(cause));
    error->code = code;
}

bsv_code bsv_error_prefix(bsv_error *error, const char *format, ...) {
    const bsv_error inner = *error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    bsv_append(error->message, sizeof error->message, ": %s", inner.message);
    return error->code;
}
