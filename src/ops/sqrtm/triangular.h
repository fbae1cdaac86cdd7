/* The square root of a Schur form, which may be singular. */
#pragma once

#include "linalg/wide/schur_function.h"

bsv_triangular_function bsv_root_of_schur_form;
