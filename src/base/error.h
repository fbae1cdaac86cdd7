/* Errors are values. A function that can fail returns a bsv_code, and on failure writes that code
 * and a message for the user to its `error` argument. */
#pragma once

#include "batchsolve.h"

/* Writes `code` and a message, formatted as by printf, to `error`. */
void bsv_error_set(bsv_error *error, bsv_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Works like bsv_error_set, and appends the text of errno to the message. */
void bsv_error_set_errno(bsv_error *error, bsv_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts the formatted text and ": " before the message of `error`. Returns the error's code. */
bsv_code bsv_error_prefix(bsv_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Each of these macros sets `error` and evaluates to its code, as in `return BSV_FAIL(...)`. They
 * are macros so that static analysis can see which code is returned. */
#define BSV_FAIL(error, code, ...) (bsv_error_set(error, code, __VA_ARGS__), (bsv_code)(code))
#define BSV_FAIL_ERRNO(error, code, ...)                                                           \
    (bsv_error_set_errno(error, code, __VA_ARGS__), (bsv_code)(code))
#define BSV_OUT_OF_MEMORY(error) BSV_FAIL(error, BSV_NO_MEMORY, "out of host memory")

/* Returns from the enclosing function if `call` fails. It frees nothing, so use it only in a
 * function that owns nothing yet, or whose caller frees what has been built so far. */
#define BSV_TRY(call)                                                                              \
    do {                                                                                           \
        const bsv_code tried = (call);                                                             \
        if (tried != BSV_SUCCESS)                                                                  \
            return tried;                                                                          \
    } while (0)
