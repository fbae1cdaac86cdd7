#include "api/request.h"

#include <stdio.h>
#include <string.h>

#include "base/parse.h"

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
                 {"shared-a", &request->is_shared[0]},
                 {"shared-b", &request->is_shared[1]}};
    for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
        if (strcmp(name, flags[i].name) == 0)
            return flags[i].flag;
    return NULL;
}

static bool parse_value(const char *name, const char *value, bsv_request *request) {
    bsv_options *options = &request->options;
    unsigned order = 0;
    if (!strcmp(name, "order") &&
        bsv_parse_choice((const char *[]){"row", "column", NULL}, value, &order)) {
        options->column_major = order;
        return true;
    }
    if (!strcmp(name, "method"))
        return snprintf(request->method.text, sizeof request->method, "%s", value) > 0;
    return (!strcmp(name, "uplo") && bsv_parse_choice(bsv_uplo_names, value, &options->uplo)) ||
           (!strcmp(name, "phase") && bsv_parse_choice(bsv_phase_names, value, &options->phase)) ||
           (!strcmp(name, "assume") &&
            bsv_parse_choice(bsv_assumption_names, value, &options->assume)) ||
           (!strcmp(name, "device") &&
            bsv_parse_choice(bsv_device_names, value, &request->device)) ||
           (!strcmp(name, "subset") && bsv_parse_range(value, &options->subset)) ||
           (!strcmp(name, "tolerance") && bsv_parse_positive(value, &options->tolerance)) ||
           (!strcmp(name, "rcond") && bsv_parse_positive(value, &options->rcond)) ||
           (!strcmp(name, "gpu") && parse_count(value, 0, &request->gpu)) ||
           (!strcmp(name, "threads") && parse_count(value, 1, &request->threads));
}

static bool belongs_to_others(const bsv_operation *operation, const char *name) {
    for (const bsv_operation *const *other = bsv_operations; *other; other++)
        if (bsv_operation_takes(*other, name))
            return !bsv_operation_takes(operation, name);
    return false;
}

bsv_code bsv_request_parse(const bsv_operation *operation, const char *text, bsv_request *request,
                           bsv_error *error) {
    *request = (bsv_request){.method = {"auto"}};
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
        if (length >= sizeof name || (value ? !parse_value(name.text, value, request) : !flag))
            return BSV_FAIL(
                error, BSV_INVALID,
                "'%.*s' is not an option, or its value is wrong; batchsolve.h lists them",
                (int)bsv_min((int64_t)length, sizeof name), text);
        if (flag)
            *flag = true;
    }
    return bsv_method_device(operation, request->method.text, &request->device, error);
}
