#include "cli/recall.h"

#include <string.h>

#include "cli/options.h"
#include "core/pattern_form.h"
#include "ops/operations.h"
#include "run/provenance.h"

/* Sets an option that the output records, unless the command line gives that option. A recorded
 * method only shows that A stayed sparse, and must not bind a later run to its device. */
static bsv_code recall(const char *key, const json_t *value, bsv_settings *settings,
                       bsv_error *error) {
    bsv_spelling spelling = {.typed = key, .length = strlen(key)};
    const bsv_option *option =
        bsv_option_find(&spelling, BSV_FOR_OPERATIONS, settings->job.operation);
    if (json_is_null(value) || json_is_false(value) || strcmp(key, "method") == 0 ||
        (option && bsv_option_was_given(option, settings)))
        return BSV_SUCCESS;
    if (!option)
        return BSV_FAIL(error, BSV_INVALID,
                        "it was made with the option '%s', which this version lacks", key);
    bsv_text text = {""};
    if (json_is_array(value))
        bsv_append(text.text, sizeof text.text, "%lld:%lld",
                   json_integer_value(json_array_get(value, 0)),
                   json_integer_value(json_array_get(value, 1)));
    else
        bsv_append(text.text, sizeof text.text, "%.17g", json_number_value(value));
    if (option->kind->keeps_text && !json_is_string(value))
        return BSV_FAIL(error, BSV_INVALID, "its option '%s' is damaged", key);
    if (json_is_true(value))
        return bsv_option_set(option, NULL, settings, error);
    const char *given = json_is_string(value) ? json_string_value(value) : text.text;
    return bsv_option_set(option, given, settings, error);
}

bsv_code bsv_recall_job(const bsv_record *record, json_t *options, bsv_settings *settings,
                        bsv_error *error) {
    const char *name = bsv_record_text(record, "operation");
    settings->job.operation = bsv_operation_named(name);
    if (!settings->job.operation || !json_is_object(options))
        return BSV_FAIL(error, BSV_INVALID,
                        "its operation '%s' or its options are unknown to this version", name);
    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at))
        BSV_TRY(recall(json_object_iter_key(at), json_object_iter_value(at), settings, error));
    bsv_solver_request *solver = &settings->job.solver;
    const bsv_earlier_reading earlier = bsv_provenance_reading(record);
    solver->options.storage = earlier.has_chosen_sparse ? BSV_WISH_SPARSE : BSV_WISH_DENSE;
    solver->options.storage = bsv_storage_wish_of(settings->job.operation, solver);
    bsv_read_as_earlier(&earlier, &settings->job.input);
    return BSV_SUCCESS;
}
