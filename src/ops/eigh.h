#pragma once

#include "ops/operation.h"

/* Indices of the results. With values_only the second is absent. */
enum { BSV_EIGH_VALUES, BSV_EIGH_VECTORS };

extern const bsv_operation bsv_eigh_operation;
