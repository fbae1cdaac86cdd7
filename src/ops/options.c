#include "ops/options.h"

#include <stddef.h>

const char *const bsv_uplo_names[] = {"full", "lower", "upper", NULL};
const char *const bsv_phase_names[] = {"largest", "first", "last", NULL};
const char *const bsv_assumption_names[] = {"general", "spd", "lower", "upper", NULL};
