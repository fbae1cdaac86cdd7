/* The logarithm of a Schur form. */
#pragma once

#include "linalg/wide/schur_function.h"

bsv_triangular_function bsv_logarithm_of_schur_form;
