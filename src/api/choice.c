#include "api/choice.h"

#include <inttypes.h>
#include <string.h>

bsv_code bsv_method_complete_analysis(const bsv_method *method, bsv_analysis *analysis,
                                      const bsv_analysis_input *input, bsv_error *error) {
    if (!method->analyze || !bsv_has_full_column_rank(analysis))
        return BSV_SUCCESS;
    return method->analyze(analysis, input, error);
}

static bool is_named(const bsv_method *method, const char *name) {
    return strcmp(name, "auto") == 0 || strcmp(method->name, name) == 0;
}

bsv_code bsv_method_device(const bsv_operation *operation, const char *name, bsv_device *device,
                           bsv_error *error) {
    if (strcmp(name, "auto") == 0)
        return BSV_SUCCESS;
    bsv_text known = {"auto,"};
    bool runs_on[BSV_DEVICE_GPU + 1] = {false};
    for (const bsv_method *method = operation->methods; method->name; method++) {
        bsv_text listed = {""};
        bsv_append(listed.text, sizeof listed.text, " %s,", method->name);
        if (!strstr(known.text, listed.text))
            bsv_append(known.text, sizeof known.text, "%s", listed.text);
        runs_on[method->device] |= is_named(method, name);
    }
    if (runs_on[BSV_DEVICE_CPU] && runs_on[BSV_DEVICE_GPU])
        return BSV_SUCCESS;
    if (!runs_on[BSV_DEVICE_CPU] && !runs_on[BSV_DEVICE_GPU])
        return BSV_FAIL(error, BSV_INVALID, "%s has no method '%s'; --method expects one of: %.*s",
                        operation->name, name, (int)strlen(known.text) - 1, known.text);
    const bsv_device only = runs_on[BSV_DEVICE_CPU] ? BSV_DEVICE_CPU : BSV_DEVICE_GPU;
    if (*device != BSV_DEVICE_AUTO && *device != only)
        return BSV_FAIL(error, BSV_INVALID, "--method %s runs on the %s, but --device is %s", name,
                        bsv_device_name(only), bsv_device_name(*device));
    *device = only;
    return BSV_SUCCESS;
}

/* Fails with the reason if the method cannot serve the problem. */
static bsv_code check_serves(const bsv_method *method, const bsv_problem *problem,
                             int64_t shared_memory, bsv_error *error) {
    const char *reason = method->why_not ? method->why_not(problem) : NULL;
    if (reason)
        return BSV_FAIL(error, BSV_INVALID, "method %s on the %s %s", method->name,
                        bsv_device_name(method->device), reason);
    const int64_t max_size =
        method->max_size_for ? method->max_size_for(problem) : method->max_size;
    if (max_size > 0 && bsv_size_of(problem) > max_size)
        return BSV_FAIL(error, BSV_INVALID,
                        "method %s serves n up to %" PRId64 ", and here n = %" PRId64, method->name,
                        max_size, bsv_size_of(problem));
    if (shared_memory > 0 && method->shared_memory &&
        method->shared_memory(problem) > shared_memory)
        return BSV_FAIL(
            error, BSV_INVALID,
            "method %s needs %s of shared memory for this size and type, and this GPU has %s",
            method->name, bsv_bytes_text(method->shared_memory(problem)).text,
            bsv_bytes_text(shared_memory).text);
    return BSV_SUCCESS;
}

bool bsv_method_suits(const bsv_method *method, const bsv_problem *problem) {
    if (!method->suits)
        return true;
    /* A method may ask how many matrices the whole job has, once they are built. */
    bsv_problem solved = bsv_as_solved(problem);
    for (BSV_EACH_INPUT(i, problem))
        if (bsv_goes_into_a(i))
            bsv_shape_broadcast(&solved.operands[0].batch, &problem->operands[i].batch);
    return method->suits(&solved);
}

bsv_code bsv_method_choose(const bsv_problem *problem, const char *name, bsv_device device,
                           const bsv_method **method, bsv_error *error) {
    return bsv_method_choose_within(problem, name, device, 0, method, error);
}

bsv_code bsv_method_choose_within(const bsv_problem *problem, const char *name, bsv_device device,
                                  int64_t shared_memory, const bsv_method **method,
                                  bsv_error *error) {
    *method = NULL;
    const bsv_problem solved = bsv_as_solved(problem);
    bsv_text reasons = {""};
    bsv_error_set(error, BSV_INVALID, "%s has no method%s%s for %s matrices on the %s",
                  problem->operation->name, strcmp(name, "auto") ? " " : "",
                  strcmp(name, "auto") ? name : "", problem->pattern ? "sparse" : "dense",
                  bsv_device_name(device));
    for (const bsv_method *entry = problem->operation->methods; entry->name; entry++) {
        if (entry->device != device || entry->is_sparse != (problem->pattern != NULL) ||
            !is_named(entry, name))
            continue;
        if (check_serves(entry, &solved, shared_memory, error)) {
            bsv_append(reasons.text, sizeof reasons.text, "%s%s", *reasons.text ? "; " : "",
                       error->message);
            continue;
        }
        *method = entry;
        if (bsv_method_suits(entry, problem))
            break;
    }
    if (*method)
        return BSV_SUCCESS;
    return *reasons.text ? BSV_FAIL(error, BSV_INVALID, "%s", reasons.text) : BSV_INVALID;
}
