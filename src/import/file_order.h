/* The order of numbered files. A shell lists K10 before K2, and K10 would then be the second item,
 * with the second right-hand side. */
#pragma once

#include "import/request.h"

/* Refuses lists whose numbers are out of order in that way, unless the request says which order it
 * means or both operands have the same numbers. It sorts the lists in place if it is asked to. */
bsv_code bsv_import_order_files(const bsv_import_request *request, bsv_error *error);
