/* Checks the order of numbered files. A shell lists K10 before K2, so K10 could become the second
 * item and be paired with the second right-hand side. */
#pragma once

#include "import/request.h"

/* Refuses a list of files that a shell may have put out of numerical order, unless the request says
 * which order it means, or the files of A and b have the same numbers in the same order. With
 * --file-order natural, it sorts the request's lists in place. */
bsv_code bsv_import_order_files(const bsv_import_request *request, bsv_error *error);
