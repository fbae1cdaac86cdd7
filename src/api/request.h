/* The library's options, from their text. */
#pragma once

#include "api/method.h"

typedef struct {
    bsv_options options;
    bsv_text method;
    bsv_device device;
    int gpu, threads;
    bool is_shared[BSV_MAX_OPERANDS];
    bool with_rcond, was_made_in_single; /* the options have what follows from these */
} bsv_request;

bsv_code bsv_request_parse(const bsv_operation *operation, const char *text, bsv_request *request,
                           bsv_error *error);
