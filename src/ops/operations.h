/* The descriptors of all operations. */
#pragma once

#include "core/operation.h"
#include "ops/list.h"

/* bsv_eigh_operation, and so on. */
#define BSV_DECLARE_OPERATION(name) extern const bsv_operation bsv_##name##_operation;
BSV_EACH_OPERATION(BSV_DECLARE_OPERATION)

/* All of them, followed by NULL. */
extern const bsv_operation *const bsv_operations[];

/* NULL if there is none of that name. */
const bsv_operation *bsv_operation_named(const char *name);
