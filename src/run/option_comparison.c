#include "run/option_comparison.h"

#include <string.h>

#include "core/stage_values.h"

/* Whether an option has the same value in both runs. A missing option counts as off, because an
 * earlier version may not have known it. */
static bool same_option(const char *key, const json_t *before, const json_t *now,
                        bool files_may_move) {
    if (!before || !now) {
        const json_t *one = before ? before : now;
        return json_is_null(one) || json_is_false(one);
    }
    bool names_input = strlen(key) == 1 || strcmp(key, "rows") == 0;
    for (int i = BSV_FIRST_STAGE_INPUT; i < BSV_MAX_INPUTS; i++)
        names_input |= strcmp(key, bsv_stage_input_name(i)) == 0;
    if (!files_may_move || !names_input || !json_is_string(before) || !json_is_string(now))
        return json_equal(before, now);
    /* Of an input, only the path within the file is compared, because the
     * file is identified by its stamp and sample, and may have moved. */
    const char *paths[] = {json_string_value(before), json_string_value(now)};
    for (int i = 0; i < 2; i++)
        for (const char *colon; (colon = strstr(paths[i], ":/"));)
            paths[i] = colon + 1;
    return strcmp(paths[0], paths[1]) == 0;
}

bsv_text bsv_recorded_value_text(const json_t *value) {
    bsv_text text = {""};
    if (!value || json_is_null(value))
        return (bsv_text){"not given"};
    if (json_is_array(value))
        bsv_append(text.text, sizeof text.text, "%lld:%lld",
                   json_integer_value(json_array_get(value, 0)),
                   json_integer_value(json_array_get(value, 1)));
    else
        json_dumpb(value, text.text, sizeof text.text - 1,
                   JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
    return text;
}

const char *bsv_differing_option(json_t *before, json_t *now, bool files_may_move) {
    json_t *both_runs[] = {now, before};
    const char *differing = NULL;
    for (int i = 0; i < 2; i++)
        for (void *at = json_object_iter(both_runs[i]); at;
             at = json_object_iter_next(both_runs[i], at)) {
            const char *key = json_object_iter_key(at);
            /* The defaults of tolerance and rcond follow from other options. So if another option
             * differs too, that option is reported as the cause. */
            const bool may_follow =
                differing && (!strcmp(differing, "tolerance") || !strcmp(differing, "rcond"));
            if ((!differing || (may_follow && strcmp(key, "tolerance") != 0)) &&
                !same_option(key, json_object_get(before, key), json_object_get(now, key),
                             files_may_move))
                differing = key;
        }
    return differing;
}
