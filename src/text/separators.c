#include "text/separators.h"

#include <ctype.h>

#include "text/characters.h"

#define GIVE_DECIMAL "give --decimal comma or --decimal point"

/* The evidence on what the commas of a text mean. Commas inside parentheses do not count. */
typedef struct {
    int64_t lines, lines_with_comma, first_line;
    bool has_semicolon, has_tab, has_point;
    bool has_decimal_point; /* some point cannot group thousands as in 1.234,5 */
    bool has_bare_gap;      /* blanks alone separate two numbers of a line with a comma */
    bool separates;         /* a comma stands where no decimal mark can */
    bool marks;             /* some comma can hardly be anything but a decimal mark */
    bool not_thousands;     /* some comma cannot group thousands as in 1,234 */
} evidence;

static const char *start_of_digits(const char *line, const char *end) {
    while (end > line && isdigit((unsigned char)end[-1]))
        end--;
    return end;
}

static void weigh_comma(const char *line, const char *at, evidence *seen) {
    const size_t after = bsv_digits_at(at + 1);
    const char *start = start_of_digits(line, at);
    const char before = (char)(start > line ? start[-1] : ' ');
    seen->separates |= after == 0 || start == at || before == ',';
    seen->marks |= after > 1 && at[1] == '0';
    seen->not_thousands |= after != 3 || at - start > 3 || before == '.' ||
                           (*start == '0' && before != ',') || (at[4] && strchr("eEdD", at[4]));
}

static void weigh_point(const char *line, const char *at, evidence *seen) {
    const char *start = start_of_digits(line, at);
    const char before = (char)(start > line ? start[-1] : ' ');
    const bool may_group = start < at && at - start <= 3 && (*start != '0' || before == '.') &&
                           before != ',' && bsv_digits_at(at + 1) == 3;
    seen->has_point = true;
    seen->has_decimal_point |= !may_group;
}

/* Whether the blanks between `before` and `after` separate two numbers, unlike those in "1 +
 * 2i". */
static bool is_bare_gap(const char *before, const char *after) {
    after += bsv_minus_at(after) + (*after == '+');
    return (isdigit((unsigned char)*before) || *before == '.') &&
           (isdigit((unsigned char)*after) || *after == '.');
}

static void weigh_line(const bsv_scanner *line, evidence *seen) {
    int commas = 0, depth = 0;
    bool has_gap = false, has_bare_gap = false, in_quotes = false, is_quoted = false;
    for (const char *at = line->at; at < line->end; at++) {
        depth += (*at == '(') - (*at == ')');
        in_quotes ^= *at == '"';
        seen->has_semicolon |= *at == ';';
        if (*at == '.')
            weigh_point(line->at, at, seen);
        if (*at == ',' && depth == 0) {
            commas++;
            is_quoted |= in_quotes;
            weigh_comma(line->at, at, seen);
        }
        const char *after = bsv_skip_blanks(at, line->end);
        if (after > at) {
            seen->has_tab |= memchr(at, '\t', (size_t)(after - at)) != NULL;
            has_gap |= depth == 0;
            has_bare_gap |= depth == 0 && is_bare_gap(at - 1, after);
            at = after - 1;
        }
    }
    seen->lines++;
    seen->lines_with_comma += commas > 0;
    seen->has_bare_gap |= commas > 0 && has_bare_gap;
    seen->marks |= commas > 0 && (has_gap || is_quoted);
    seen->separates |= commas > 1 && !has_gap && !is_quoted;
    if (commas > 0 && seen->first_line == 0)
        seen->first_line = line->line;
}

/* Sets `*are_marks` if the commas of a text without semicolons are decimal marks, and refuses the
 * text if that is ambiguous. Messages name `line`, the first line with a comma. */
static bsv_code judge_commas(const evidence *seen, bsv_expectation expectation,
                             const bsv_scanner *line, bool *are_marks, bsv_error *error) {
    if (!seen->not_thousands && (seen->has_point || (seen->separates && seen->marks)))
        return bsv_scanner_fail(line, error,
                                "its commas may group thousands; save the numbers without "
                                "grouping, or give --decimal point if each comma separates two");
    if (seen->has_point || seen->separates) {
        /* Decimal commas, with points that group thousands, would look the same. */
        const bool may_be_one_column =
            !seen->has_decimal_point && !seen->separates && expectation != BSV_EXPECT_COLUMNS;
        if (seen->has_bare_gap || may_be_one_column)
            return bsv_scanner_fail(
                line, error, "its commas may be decimal marks or separate numbers; " GIVE_DECIMAL);
        return BSV_SUCCESS;
    }
    *are_marks = seen->marks || seen->lines_with_comma < seen->lines ||
                 (expectation == BSV_EXPECT_LIST && seen->lines > 1);
    if (*are_marks && !seen->not_thousands)
        return bsv_scanner_fail(line, error,
                                "its commas may be decimal marks or group thousands; give "
                                "--decimal comma, or save the numbers without grouping");
    if (!*are_marks && expectation == BSV_EXPECT_EITHER && seen->lines > 1)
        return bsv_scanner_fail(
            line, error, "its comma may be a decimal mark or separate two numbers; " GIVE_DECIMAL);
    return BSV_SUCCESS;
}

bsv_code bsv_settle_separators(bsv_scanner *scanner, bsv_decimal decimal,
                               bsv_expectation expectation, bsv_error *error) {
    evidence seen = {0};
    bsv_scanner line = *scanner;
    while (bsv_scanner_next_line(&line))
        weigh_line(&line, &seen);
    scanner->by_semicolons = seen.has_semicolon;
    scanner->has_tabs = seen.has_tab;
    scanner->style.decimal_comma = scanner->style.points_group = decimal == BSV_DECIMAL_COMMA;
    if (decimal != BSV_DECIMAL_AUTO || seen.lines_with_comma == 0)
        return BSV_SUCCESS;
    scanner->style.decimal_comma = seen.has_semicolon;
    line.line = seen.first_line;
    return seen.has_semicolon
               ? BSV_SUCCESS
               : judge_commas(&seen, expectation, &line, &scanner->style.decimal_comma, error);
}
