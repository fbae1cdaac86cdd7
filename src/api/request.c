#include "api/request.h"

#include <float.h>
#include <sched.h>
#include <string.h>

#include "api/choice.h"
#include "core/pattern_form.h"
#include "core/stage_values.h"

const char *bsv_option_name(int index, int *is_flag) {
    for (const bsv_option *option = bsv_solver_options; option->name; option++)
        if (bsv_option_applies(option, BSV_FOR_BINDINGS | BSV_ANY_OPERATION, NULL) &&
            index-- == 0) {
            if (is_flag)
                *is_flag = option->kind == &bsv_flag_value;
            return option->name;
        }
    return NULL;
}

/* Parses one option into `*request`. `word` has the form NAME or NAME=VALUE. */
static bsv_code parse_word(const bsv_operation *operation, char *word, bsv_solver_request *request,
                           bsv_error *error) {
    char *value = strchr(word, '=');
    if (value)
        *value++ = '\0';
    const bsv_option *option = bsv_solver_options;
    while (option->name && strcmp(option->name, word) != 0)
        option++;
    if (!option->name)
        return BSV_FAIL(error, BSV_INVALID, "'%.200s' is not an option", word);
    if (!bsv_option_applies(option, BSV_FOR_C, operation))
        return BSV_FAIL(error, BSV_INVALID, "%s has no option %s", operation->name, word);
    if (value && option->kind == &bsv_flag_value)
        return BSV_FAIL(error, BSV_INVALID, "%s takes no value, but got '%s'", word, value);
    return bsv_option_parse(option, value, request, "", error);
}

static int64_t usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

bsv_code bsv_request_parse(const bsv_operation *operation, char *text, bsv_solver_request *request,
                           bsv_error *error) {
    *request = (bsv_solver_request){.gpu = -1, .threads = usable_cores()};
    char *rest = NULL;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        BSV_TRY(parse_word(operation, word, request, error));
    for (int i = BSV_FIRST_STAGE_INPUT; i < BSV_MAX_INPUTS; i++)
        if (bsv_stage_input_path(&request->stages, i))
            return BSV_FAIL(error, BSV_INVALID,
                            "%s got '%.200s'; expected %s, or an array that is bound by that name",
                            bsv_stage_input_name(i), bsv_stage_input_path(&request->stages, i),
                            i == BSV_PROJECT ? "basis" : "a finite number");
    request->options.column_major = request->order == BSV_ORDER_COLUMN;
    if (request->was_made_in_single)
        request->options.input_epsilon = request->options.matrix_epsilon = FLT_EPSILON;
    if (request->gpu >= 0 && request->device == BSV_DEVICE_CPU)
        return BSV_FAIL(error, BSV_INVALID, "gpu=%d does not go with device=cpu",
                        (int)request->gpu);
    if (request->gpu >= 0)
        request->device = BSV_DEVICE_GPU;
    request->gpu = bsv_max(request->gpu, 0);
    request->options.storage = bsv_storage_wish_of(operation, request);
    return bsv_method_device(operation, bsv_requested_method(request), &request->device, error);
}
