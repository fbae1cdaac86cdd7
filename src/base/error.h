/* Errors are values: a code, and a message for the user. */
#pragma once

#include "batchsolve.h"

void bsv_error_set(bsv_error *error, bsv_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same, followed by the text of errno. */
void bsv_error_set_errno(bsv_error *error, bsv_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "CONTEXT: " before the message and returns the error's code. */
bsv_code bsv_error_prefix(bsv_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Macros, so that static analysis sees which code comes back. */
#define BSV_FAIL(error, code, ...) (bsv_error_set(error, code, __VA_ARGS__), (bsv_code)(code))
#define BSV_FAIL_ERRNO(error, code, ...)                                                           \
    (bsv_error_set_errno(error, code, __VA_ARGS__), (bsv_code)(code))
#define BSV_OUT_OF_MEMORY(error) BSV_FAIL(error, BSV_NO_MEMORY, "out of host memory")

/* Only for functions that own nothing yet, or whose caller frees what they have built so far. */
#define BSV_TRY(call)                                                                              \
    do {                                                                                           \
        const bsv_code tried = (call);                                                             \
        if (tried != BSV_SUCCESS)                                                                  \
            return tried;                                                                          \
    } while (0)
