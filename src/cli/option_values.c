/* From the text of an option's value to its member of the settings. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/parse.h"
#include "cli/options.h"

static bool parse_integer(const bsv_option *option, const char *text, int64_t *value) {
    return bsv_take_integer(&text, value) && !*text && *value >= option->minimum &&
           *value <= option->maximum;
}

/* [[H:]M:]S, where the seconds may have a fraction. A limit of 0 is as short as any, and not none.
 */
static bool parse_duration(const char *text, double *seconds) {
    double minutes = 0;
    int64_t part = 0;
    for (int parts = 0; strchr(text, ':'); parts++, text++) {
        if (parts == 2 || !bsv_take_integer(&text, &part) || *text != ':')
            return false;
        minutes = 60 * minutes + (double)part;
    }
    char *end = NULL;
    *seconds = fmax(60 * minutes + strtod(text, &end), 1e-6);
    return isdigit((unsigned char)*text) && !*end && isfinite(*seconds);
}

/* A number, then K, M, G or T as powers of 1024, with or without B or iB. */
static bool parse_bytes(const char *text, int64_t *bytes) {
    static const char prefixes[] = "KMGT";
    char *unit = NULL;
    double value = strtod(text, &unit);
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        value = ldexp(value, 10 * (int)(prefix - prefixes + 1));
        unit += strcasecmp(unit + 1, "iB") == 0 ? 2 : 1;
    }
    if (!(value >= 1 && value < 0x1p62) || (*unit && strcasecmp(unit, "B") != 0))
        return false;
    *bytes = (int64_t)value;
    return true;
}

static bool parse_gpus(const char *text, bsv_gpu_list *list) {
    list->count = 0;
    for (int64_t ordinal; list->count < BSV_MAX_LISTED_GPUS; text++) {
        if (!bsv_take_integer(&text, &ordinal) || ordinal > INT32_MAX)
            return false;
        list->ordinals[list->count++] = (int)ordinal;
        if (*text != ',')
            return !*text;
    }
    return false;
}

static bool parse_grid(const char *text, bsv_shape *grid) {
    for (grid->rank = 0; grid->rank < 3; grid->rank++) {
        int64_t *length = &grid->dims[grid->rank];
        if ((grid->rank > 0 && tolower((unsigned char)*text++) != 'x') ||
            !bsv_take_integer(&text, length) || *length < 1 || *length > 1 << 20)
            return false;
    }
    return !*text;
}

static bool parse(const bsv_option *option, const char *text, void *member) {
    switch (option->kind) {
    case BSV_VALUE_NONE:
        *(bool *)member = true;
        return true;
    case BSV_VALUE_TEXT:
        *(const char **)member = text;
        return *text;
    case BSV_VALUE_CHOICE:
        return bsv_parse_choice(option->choices, text, member);
    case BSV_VALUE_INTEGER:
        return parse_integer(option, text, member);
    case BSV_VALUE_POSITIVE:
        return bsv_parse_positive(text, member);
    case BSV_VALUE_DURATION:
        return parse_duration(text, member);
    case BSV_VALUE_BYTES:
        return parse_bytes(text, member);
    case BSV_VALUE_RANGE:
        return bsv_parse_range(text, member);
    case BSV_VALUE_FILES:
        return false;
    case BSV_VALUE_GRID:
        return parse_grid(text, member);
    case BSV_VALUE_GPUS:
        return parse_gpus(text, member);
    }
    return false;
}

bsv_text bsv_option_placeholder(const bsv_option *option) {
    bsv_text shown = {""};
    if (option->placeholder)
        bsv_append(shown.text, sizeof shown.text, "%s", option->placeholder);
    else if (option->choices)
        shown = bsv_choices_text(option->choices);
    return shown;
}

static bsv_text expectation(const bsv_option *option) {
    static const char *const hints[] = {
        [BSV_VALUE_POSITIVE] = ", a positive number such as 1e-10",
        [BSV_VALUE_DURATION] = ", such as 90 or 1:30:00",
        [BSV_VALUE_BYTES] = ", such as 512M or 4G",
        [BSV_VALUE_RANGE] = ", whole numbers such as 0:10",
        [BSV_VALUE_GRID] = ", such as 40x40x1",
        [BSV_VALUE_GPUS] = ", numbers of GPUs such as 0,2",
    };
    bsv_text expected = bsv_option_placeholder(option);
    if (hints[option->kind])
        bsv_append(expected.text, sizeof expected.text, "%s", hints[option->kind]);
    if (option->kind == BSV_VALUE_INTEGER)
        bsv_append(expected.text, sizeof expected.text, ", a whole number from %" PRId64,
                   option->minimum);
    if (option->kind == BSV_VALUE_INTEGER && option->maximum < INT64_MAX)
        bsv_append(expected.text, sizeof expected.text, " to %" PRId64, option->maximum);
    return expected;
}

bsv_code bsv_option_set(const bsv_option *option, const char *value, bsv_settings *settings,
                        bsv_error *error) {
    if (option->kind == BSV_VALUE_NONE && value)
        return BSV_FAIL(error, BSV_INVALID, "--%s takes no value, but got '%s'", option->name,
                        value);
    if (option->kind != BSV_VALUE_NONE && !value)
        return BSV_FAIL(error, BSV_INVALID, "--%s needs a value: %s", option->name,
                        expectation(option).text);
    if (!parse(option, value, (char *)settings + option->offset))
        return BSV_FAIL(error, BSV_INVALID, "--%s got '%s'; expected %s", option->name, value,
                        expectation(option).text);
    settings->given |= UINT64_C(1) << (option - bsv_options_table);
    return BSV_SUCCESS;
}
