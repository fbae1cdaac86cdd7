#include "core/option_parser.h"

#include <inttypes.h>
#include <strings.h>

#include "base/parse.h"
#include "core/point_grid.h"

static bool parse_flag(const bsv_option *option, const char *text, void *member) {
    (void)option;
    static const char *const words[][2] = {
        {"false", "true"}, {"no", "yes"}, {"off", "on"}, {"0", "1"}};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        for (int value = 0; value < 2; value++)
            if (strcasecmp(text, words[i][value]) == 0) {
                *(bool *)member = value;
                return true;
            }
    return false;
}

static bool parse_text(const bsv_option *option, const char *text, void *member) {
    (void)option;
    *(const char **)member = text;
    return *text != '\0';
}

static bool parse_choice(const bsv_option *option, const char *text, void *member) {
    return bsv_parse_choice(option->choices, text, member);
}

static bool parse_integer(const bsv_option *option, const char *text, void *member) {
    int64_t *value = member;
    return bsv_take_integer(&text, value) && !*text && *value >= option->minimum &&
           *value <= option->maximum;
}

static bool parse_positive(const bsv_option *option, const char *text, void *member) {
    (void)option;
    return bsv_parse_positive(text, member);
}

static bool parse_threshold(const bsv_option *option, const char *text, void *member) {
    char *end = NULL;
    if (bsv_plain_strtod(text, &end) != 0 || end == text || *end)
        return parse_positive(option, text, member);
    *(double *)member = BSV_ZERO_THRESHOLD;
    return true;
}

static bool parse_real(const bsv_option *option, const char *text, void *member) {
    const bool is_negative = *text == '-';
    double *number = member;
    if (!parse_threshold(option, text + is_negative, member) || (is_negative && text[1] == '-'))
        return false;
    if (is_negative && *number != BSV_ZERO_THRESHOLD)
        *number = -*number;
    return true;
}

static bool parse_range(const bsv_option *option, const char *text, void *member) {
    (void)option;
    return bsv_parse_range(text, false, member);
}

static bool parse_subset(const bsv_option *option, const char *text, void *member) {
    (void)option;
    return bsv_parse_range(text, true, member);
}

static bool parse_grid(const bsv_option *option, const char *text, void *member) {
    (void)option;
    return bsv_parse_point_grid(text, member);
}

const bsv_value_kind bsv_flag_value = {parse_flag, .hint = "true or false"};
const bsv_value_kind bsv_text_value = {parse_text, .keeps_text = true};
const bsv_value_kind bsv_choice_value = {parse_choice, .hint = NULL};
const bsv_value_kind bsv_integer_value = {parse_integer, .hint = NULL};
const bsv_value_kind bsv_positive_value = {parse_positive,
                                           .hint = "a positive number such as 1e-10"};
const bsv_value_kind bsv_threshold_value = {parse_threshold,
                                            .hint = "0 or a positive number such as 1e-10"};
const bsv_value_kind bsv_real_value = {parse_real, .hint = "a finite number such as -0.5"};
const bsv_value_kind bsv_range_value = {parse_range, .hint = "whole numbers such as 0:10"};
const bsv_value_kind bsv_subset_value = {parse_subset, .hint = "whole numbers such as 0:10 or -2:"};
const bsv_value_kind bsv_grid_value = {
    parse_grid, .hint = "with a length for each coordinate and under 2^63 points, such as 40x40x1"};

bool bsv_option_applies(const bsv_option *option, unsigned scope, const bsv_operation *operation) {
    if (option->scope & scope)
        return true;
    if (!option->is_own)
        return false;
    return scope & BSV_ANY_OPERATION || (operation && bsv_operation_takes(operation, option->name));
}

bsv_text bsv_option_placeholder(const bsv_option *option) {
    bsv_text shown = {""};
    if (option->placeholder)
        bsv_append(shown.text, sizeof shown.text, "%s", option->placeholder);
    else if (option->choices)
        shown = bsv_choices_text(option->choices);
    return shown;
}

/* Returns a description of the option's valid values, for a message. */
static bsv_text expectation(const bsv_option *option) {
    bsv_text expected = bsv_option_placeholder(option);
    if (option->kind->hint)
        bsv_append(expected.text, sizeof expected.text, "%s%s", *expected.text ? ", " : "",
                   option->kind->hint);
    if (option->kind != &bsv_integer_value)
        return expected;
    bsv_append(expected.text, sizeof expected.text, ", a whole number from %" PRId64,
               option->minimum);
    if (option->maximum < INT64_MAX)
        bsv_append(expected.text, sizeof expected.text, " to %" PRId64, option->maximum);
    return expected;
}

bsv_code bsv_option_parse(const bsv_option *option, const char *value, void *settings,
                          const char *dashes, bsv_error *error) {
    if (!value && option->kind == &bsv_flag_value)
        value = "true";
    if (!value)
        return BSV_FAIL(error, BSV_INVALID, "%s%s needs a value: %s", dashes, option->name,
                        expectation(option).text);
    if (!option->kind->parse(option, value, (char *)settings + option->offset))
        return BSV_FAIL(error, BSV_INVALID, "%s%s got '%s'; expected %s", dashes, option->name,
                        value, expectation(option).text);
    return BSV_SUCCESS;
}
