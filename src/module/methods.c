#include "module/methods.h"

#include <string.h>

#include "ops/list.h"

#define DECLARE(name) extern const bsv_gpu_method_entry bsv_##name##_gpu_methods[];
BSV_EACH_OPERATION(DECLARE)

#define ENTRY(name) {#name, bsv_##name##_gpu_methods},
static const struct {
    const char *operation;
    const bsv_gpu_method_entry *methods;
} tables[] = {BSV_EACH_OPERATION(ENTRY)};

static const bsv_gpu_method_entry *methods_of(const char *operation) {
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        if (strcmp(tables[i].operation, operation) == 0)
            return tables[i].methods;
    return NULL;
}

static const bsv_gpu_method_entry *find(const bsv_operation *operation, const bsv_method *method) {
    for (const bsv_gpu_method_entry *entry = methods_of(operation->name); entry && entry->name;
         entry++)
        if (strcmp(entry->name, method->name) == 0 && entry->is_sparse == method->is_sparse)
            return entry;
    return NULL;
}

bool bsv_gpu_has_method(const bsv_operation *operation, const bsv_method *method) {
    return find(operation, method) != NULL;
}

bsv_code bsv_gpu_solver_for_method(const bsv_problem *problem, const bsv_method *method,
                                   const bsv_resources *resources, bsv_gpu_solver **solver,
                                   bsv_error *error) {
    const bsv_gpu_method_entry *entry = find(problem->operation, method);
    *solver = NULL;
    if (!entry)
        return BSV_FAIL(error, BSV_FAILED, "the CUDA module has no method %s of %s", method->name,
                        problem->operation->name);
    return bsv_gpu_solver_create(problem, entry, entry->uses ? methods_of(entry->uses) : NULL,
                                 resources, solver, error);
}
