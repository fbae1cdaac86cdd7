/* Turns text, Matrix Market, NumPy, MATLAB and Wannier90 files into an input file. The files of a
 * batch are read twice: first to find the shape of the whole, and then to copy the numbers. So only
 * one of them is in memory at a time. */
#pragma once

#include "import/request.h"

/* Carries out `request`, and describes the new file in `*imported`. A failure to read or write the
 * data leaves no new file. */
bsv_code bsv_import(const bsv_import_request *request, bsv_imported *imported, bsv_error *error);
