#include "ops/operations.h"

#include <string.h>

#define ADDRESS(name) &bsv_##name##_operation,
const bsv_operation *const bsv_operations[] = {BSV_EACH_OPERATION(ADDRESS) NULL};

const bsv_operation *bsv_operation_named(const char *name) {
    const bsv_operation *const *operation = bsv_operations;
    while (*operation && strcmp((*operation)->name, name) != 0)
        operation++;
    return *operation;
}
