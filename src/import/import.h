/* Turns text, Matrix Market, .npy and Wannier90 files into an input file. Every file is read twice,
 * first to lay out the whole, so memory does not grow with their number. */
#pragma once

#include "import/request.h"

/* A failure leaves no file. */
bsv_code bsv_import(const bsv_import_request *request, bsv_imported *imported, bsv_error *error);
