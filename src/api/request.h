/* Parses the text in which callers of the library give their options. */
#pragma once

#include "core/option_table.h"

/* Reads options such as "values-only subset=0:4" into `*request`. It overwrites `text` to split it
 * into words. The request points into `text`, which must therefore outlive it. */
bsv_code bsv_request_parse(const bsv_operation *operation, char *text, bsv_solver_request *request,
                           bsv_error *error);
