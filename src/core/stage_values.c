#include "core/stage_values.h"

#include <math.h>
#include <string.h>

#include "base/parse.h"
#include "base/system.h"

enum { MOST_BINS = 1 << 24 };

const char *const bsv_gram_names[] = {"", "rows", "columns", NULL};
const char *const bsv_packing_names[] = {"", "lower-by-rows", "upper-by-rows", NULL};

/* Reads a finite number at `*text`, and moves `*text` past it. */
static bool take_real(const char **text, double *value) {
    char *end = NULL;
    *value = bsv_plain_strtod(*text, &end);
    const bool is_read = end != *text && isfinite(*value);
    *text = end;
    return is_read;
}

/* Reads a number as Python writes it, such as 2, -0.1j or (1+2j). MATLAB's i may stand for j. */
static bool parse_complex(const char *text, bsv_number_or_path *value) {
    const bool has_brackets = *text == '(';
    text += has_brackets;
    if (!take_real(&text, &value->real))
        return false;
    const bool has_two_parts = *text == '+' || *text == '-';
    if (has_two_parts && !take_real(&text, &value->imaginary))
        return false;
    const bool has_unit = *text && strchr("jJi", *text);
    if (has_unit && !has_two_parts) {
        value->imaginary = value->real;
        value->real = 0;
    }
    return (has_unit || !has_two_parts) && strcmp(text + has_unit, has_brackets ? ")" : "") == 0;
}

static bool parse_number_or_path(const bsv_option *option, const char *text, void *member) {
    (void)option;
    bsv_number_or_path value = {text, .is_number = true};
    if (!parse_complex(text, &value))
        value = (bsv_number_or_path){.text = text};
    *(bsv_number_or_path *)member = value;
    const bool is_mistyped_number = !value.is_number && !text[strspn(text, "0123456789+-.,eEjJ ")];
    return !is_mistyped_number;
}

/* The parts may also be separated by commas, as those of a list in YAML are. A bin must be wide
 * enough for its edges to differ. */
static bool parse_bins(const bsv_option *option, const char *text, void *member) {
    (void)option;
    bsv_bins *bins = member;
    *bins = (bsv_bins){.text = text};
    if (!take_real(&text, &bins->low) || (*text != ':' && *text != ','))
        return false;
    const char separator = *text++;
    if (!take_real(&text, &bins->high) || *text++ != separator ||
        !bsv_take_integer(&text, &bins->count) || *text || bins->count < 1 ||
        bins->count > MOST_BINS)
        return false;
    const double width = (bins->high - bins->low) / (double)bins->count;
    return isnormal(width) && width > 0x1p-50 * fmax(fabs(bins->low), fabs(bins->high));
}

int64_t bsv_parse_integers(const char *text, int64_t *numbers, int64_t room) {
    for (int64_t count = 0;; text++) {
        text += strspn(text, " ");
        const bool is_negative = *text == '-';
        int64_t number = 0;
        text += is_negative;
        if (!bsv_take_integer(&text, &number))
            return 0;
        if (count < room)
            numbers[count] = is_negative ? -number : number;
        count++;
        text += strspn(text, " ");
        if (*text != ',')
            return *text ? 0 : count;
    }
}

bsv_code bsv_read_row_list(const char *text, int64_t **rows, int64_t *count, bsv_error *error) {
    *count = bsv_parse_integers(text, NULL, 0);
    if (*count == 0)
        return BSV_FAIL(error, BSV_INVALID, "rows got '%.200s'; expected a list such as 3,17,40",
                        text);
    BSV_TRY(bsv_allocate(*count * (int64_t)sizeof **rows, (void **)rows, error));
    bsv_parse_integers(text, *rows, *count);
    return BSV_SUCCESS;
}

static bool parse_axes(const bsv_option *option, const char *text, void *member) {
    (void)option;
    *(const char **)member = text;
    return strcmp(text, "all") == 0 || bsv_parse_integers(text, NULL, 0) > 0;
}

const bsv_value_kind bsv_number_or_path_value = {
    parse_number_or_path, "a finite number such as 2 or -0.1j, or a dataset", .keeps_text = true};
const bsv_value_kind bsv_bins_value = {
    parse_bins, "with LO below HI and 1 to 2^24 bins, such as -7:17:1200", .keeps_text = true};
const bsv_value_kind bsv_axes_value = {parse_axes, "batch axes from 0 such as 1,2,3, or all",
                                       .keeps_text = true};

const char *bsv_stage_input_name(int input) {
    static const char *const names[] = {"scale",   "shift",       "offset", "project",
                                        "weights", "row-weights", "mask",   "sizes"};
    return names[input - BSV_FIRST_STAGE_INPUT];
}

const char *bsv_input_name(const bsv_operation *operation, int input) {
    return input < BSV_MAX_OPERANDS ? operation->operands[input].name : bsv_stage_input_name(input);
}

const char *bsv_stage_input_path(const bsv_stage_options *options, int input) {
    switch (input) {
    case BSV_SCALE:
        return options->scale.is_number ? NULL : options->scale.text;
    case BSV_SHIFT:
        return options->shift.is_number ? NULL : options->shift.text;
    case BSV_OFFSET:
        return options->offset;
    case BSV_PROJECT:
        return options->project && strcmp(options->project, "basis") == 0 ? NULL : options->project;
    case BSV_WEIGHTS:
        return options->weights;
    case BSV_ROW_WEIGHTS:
        return options->row_weights;
    case BSV_MASK:
        return options->mask;
    default:
        return options->sizes;
    }
}
