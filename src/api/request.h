/* The library's options, from their text. */
#pragma once

#include "core/option_table.h"

/* Reads words such as "values-only subset=0:4". It cuts `text` up, and the request points into it.
 */
bsv_code bsv_request_parse(const bsv_operation *operation, char *text, bsv_solver_request *request,
                           bsv_error *error);
