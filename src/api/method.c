#include "api/method.h"

#include <inttypes.h>
#include <string.h>

#include "ops/eigh.h"

static int64_t size_of(const bsv_problem *problem) {
    return bsv_max(problem->operands[0].rows, problem->operands[0].columns);
}

/* Measured with bench_eigh. */
static bool jacobi_is_faster(const bsv_problem *problem) {
    return !bsv_type_is_complex(problem->type) && !problem->options.values_only &&
           size_of(problem) <= 44;
}

const bsv_method bsv_methods[] = {
    {&bsv_eigh, "fused", "our own kernel, for n up to 32", BSV_DEVICE_GPU, BSV_EIGH_FUSED,
     .retry = BSV_EIGH_STURDY, .max_size = BSV_FUSED_MAX_SIZE},
    {&bsv_eigh, "syevj", "cuSOLVER's batched Jacobi", BSV_DEVICE_GPU, BSV_EIGH_SYEVJ,
     .retry = BSV_EIGH_STURDY, .suits = jacobi_is_faster},
    {&bsv_eigh, "syevd", "cuSOLVER's divide and conquer", BSV_DEVICE_GPU, BSV_EIGH_SYEVD,
     .retry = BSV_EIGH_STURDY},
    {&bsv_eigh, "lapack", "LAPACK, threaded over items", BSV_DEVICE_CPU, BSV_EIGH_LAPACK,
     .retry = BSV_EIGH_STURDY},
    {0},
};

const char *bsv_device_name(bsv_device device) {
    static const char *const names[] = {"auto", "cpu", "gpu"};
    return names[device];
}

bsv_code bsv_method_device(const bsv_operation *operation, const char *name, bsv_device *device,
                           bsv_error *error) {
    if (strcmp(name, "auto") == 0)
        return BSV_SUCCESS;
    bsv_text known = {"auto"};
    for (const bsv_method *method = bsv_methods; method->operation; method++) {
        if (method->operation != operation)
            continue;
        bsv_append(known.text, sizeof known.text, ", %s", method->name);
        if (strcmp(method->name, name) != 0)
            continue;
        if (*device != BSV_DEVICE_AUTO && *device != method->device)
            return BSV_FAIL(error, BSV_INVALID, "--method %s runs on the %s, but --device is %s",
                            name, bsv_device_name(method->device), bsv_device_name(*device));
        *device = method->device;
        return BSV_SUCCESS;
    }
    return BSV_FAIL(error, BSV_INVALID, "%s has no method '%s'; --method expects one of: %s",
                    operation->name, name, known.text);
}

bsv_code bsv_method_choose(const bsv_problem *problem, const char *name, bsv_device device,
                           const bsv_method **method, bsv_error *error) {
    const bool automatic = strcmp(name, "auto") == 0;
    const int64_t size = size_of(problem);
    for (const bsv_method *entry = bsv_methods; entry->operation; entry++) {
        if (entry->operation != problem->operation || entry->device != device ||
            (automatic ? entry->suits && !entry->suits(problem) : strcmp(entry->name, name) != 0))
            continue;
        if (entry->max_size == 0 || size <= entry->max_size) {
            *method = entry;
            return BSV_SUCCESS;
        }
        if (!automatic)
            return BSV_FAIL(error, BSV_INVALID,
                            "--method %s serves n up to %" PRId64 ", and here n = %" PRId64
                            "; use --method auto",
                            name, entry->max_size, size);
    }
    return BSV_FAIL(error, BSV_INVALID, "%s has no method '%s' on the %s", problem->operation->name,
                    name, bsv_device_name(device));
}
