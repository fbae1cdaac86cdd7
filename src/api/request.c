#include "api/request.h"

#include <float.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "ops/factors.h"

static bool parse_count(const char *text, int least, int *count) {
    int64_t value = 0;
    const bool is_valid =
        bsv_take_integer(&text, &value) && !*text && value >= least && value <= 1024;
    *count = (int)value;
    return is_valid;
}

static bool *flag_named(const char *name, bsv_request *request) {
    const struct {
        const char *name;
        bool *flag;
    } flags[] = {{"no-check", &request->options.no_check},
                 {"values-only", &request->options.values_only},
                 {"keep-ill-conditioned", &request->options.keep_ill_conditioned},
                 {"with-rcond", &request->with_rcond},
                 {"made-in-single", &request->was_made_in_single},
                 {"shared-a", &request->is_shared[0]},
                 {"shared-b", &request->is_shared[1]}};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (strcmp(name, flags[i].name) == 0)
            return flags[i].flag;
    return NULL;
}

static bsv_code expect(bool is_valid, const char *name, const char *value, const char *expected,
                       bsv_error *error) {
    return is_valid
               ? BSV_SUCCESS
               : BSV_FAIL(error, BSV_INVALID, "%s is '%s'; expected %s", name, value, expected);
}

static bsv_code choose(const char *name, const char *value, const char *const *choices,
                       unsigned *choice, bsv_error *error) {
    return expect(bsv_parse_choice(choices, value, choice), name, value,
                  bsv_choices_text(choices).text, error);
}

static bsv_code set_value(const char *name, const char *value, bsv_request *request,
                          bsv_error *error) {
    bsv_options *options = &request->options;
    if (!strcmp(name, "order")) {
        unsigned order = 0;
        BSV_TRY(choose(name, value, (const char *[]){"row", "column", NULL}, &order, error));
        options->column_major = order;
        return BSV_SUCCESS;
    }
    if (!strcmp(name, "uplo"))
        return expect(bsv_parse_choice(bsv_uplo_names, value, &options->uplo), name, value,
                      "lower|upper|full", error);
    if (!strcmp(name, "phase"))
        return choose(name, value, bsv_phase_names, &options->phase, error);
    if (!strcmp(name, "assume"))
        return choose(name, value, bsv_assumption_names, &options->assume, error);
    if (!strcmp(name, "device"))
        return choose(name, value, bsv_device_names, &request->device, error);
    if (!strcmp(name, "method"))
        return expect(snprintf(request->method.text, sizeof request->method, "%s", value) > 0, name,
                      value, "a name", error);
    if (!strcmp(name, "subset"))
        return expect(bsv_parse_range(value, &options->subset), name, value, "LO:HI", error);
    if (!strcmp(name, "tolerance"))
        return expect(bsv_parse_positive(value, &options->tolerance), name, value,
                      "a positive number", error);
    if (!strcmp(name, "rcond"))
        return expect(bsv_parse_positive(value, &options->rcond), name, value, "a positive number",
                      error);
    if (!strcmp(name, "gpu"))
        return expect(parse_count(value, 0, &request->gpu), name, value, "0 to 1024", error);
    if (!strcmp(name, "threads"))
        return expect(parse_count(value, 1, &request->threads), name, value, "1 to 1024", error);
    return BSV_FAIL(error, BSV_INVALID, "'%s' is not an option that takes a value", name);
}

static bool belongs_to_others(const bsv_operation *operation, const char *name) {
    for (const bsv_operation *const *other = bsv_operations; *other; other++)
        if (bsv_operation_takes(*other, name))
            return !bsv_operation_takes(operation, name);
    return false;
}

bsv_code bsv_request_parse(const bsv_operation *operation, const char *text, bsv_request *request,
                           bsv_error *error) {
    cpu_set_t cores;
    *request = (bsv_request){
        .method = {"auto"},
        .gpu = -1,
        .threads = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1};
    for (size_t length = 0; text && *(text += strspn(text, " ")); text += length) {
        bsv_text name = {""};
        length = strcspn(text, " ");
        snprintf(name.text, sizeof name, "%.*s", (int)bsv_min((int64_t)length, sizeof name), text);
        char *value = strchr(name.text, '=');
        if (value)
            *value++ = '\0';
        bool *flag = flag_named(name.text, request);
        if (belongs_to_others(operation, name.text))
            return BSV_FAIL(error, BSV_INVALID, "%s has no option %s", operation->name, name.text);
        if (length >= sizeof name || !(value || flag))
            return BSV_FAIL(error, BSV_INVALID, "'%s' is not an option, or lacks its =VALUE",
                            name.text);
        if (value)
            BSV_TRY(set_value(name.text, value, request, error));
        else
            *flag = true;
    }
    if (request->with_rcond && operation != &bsv_cholesky_operation)
        return BSV_FAIL(error, BSV_INVALID, "%s has no option with-rcond", operation->name);
    request->options.without_rcond = operation == &bsv_cholesky_operation && !request->with_rcond;
    if (request->was_made_in_single)
        request->options.input_epsilon = request->options.matrix_epsilon = FLT_EPSILON;
    if (request->gpu >= 0 && request->device == BSV_DEVICE_CPU)
        return BSV_FAIL(error, BSV_INVALID, "gpu=%d does not go with device=cpu", request->gpu);
    request->device = request->gpu >= 0 ? BSV_DEVICE_GPU : request->device;
    request->gpu = (int)bsv_max(request->gpu, 0);
    return bsv_method_device(operation, request->method.text, &request->device, error);
}
