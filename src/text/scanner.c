#include "text/scanner.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"
#include "text/number.h"

enum { LONGEST_QUOTE = 40 };

bsv_code bsv_scanner_fail(const bsv_scanner *scanner, bsv_error *error, const char *format, ...) {
    char text[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return BSV_FAIL(error, BSV_INVALID, "line %" PRId64 ": %s", scanner->line, text);
}

bsv_scanner bsv_scanner_start(const bsv_document *document) {
    return (bsv_scanner){.at = document->text, .end = document->text, .next = document->text};
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* As in 5% and a spreadsheet's #N/A, which then fail as numbers. */
static bool is_no_comment(const char *line, const char *mark) {
    static const char *const errors[] = {"#N/A",   "#DIV/0!", "#VALUE!", "#REF!", "#NUM!",
                                         "#NAME?", "#NULL!",  "#IND",    "#INF",  "#QNAN"};
    for (size_t i = 0; *mark == '#' && i < sizeof errors / sizeof *errors; i++)
        if (strncmp(mark, errors[i], strlen(errors[i])) == 0 &&
            !isalpha((unsigned char)mark[strlen(errors[i])]))
            return true;
    return *mark == '%' && mark > line && isdigit((unsigned char)mark[-1]);
}

bool bsv_scanner_next_line(bsv_scanner *scanner) {
    while (*scanner->next) {
        const char *at = scanner->next, *end = at + strcspn(at, "\n#%!");
        scanner->next = end + strcspn(end, "\n");
        scanner->next += *scanner->next == '\n';
        scanner->line++;
        if (is_no_comment(at, end))
            end++;
        while (at < end && is_blank(*at))
            at++;
        while (end > at && (is_blank(end[-1]) || end[-1] == ',' || end[-1] == ';'))
            end--;
        if (at < end && strncmp(at, "//", 2) != 0) {
            *scanner = (bsv_scanner){at,
                                     end,
                                     scanner->next,
                                     scanner->line,
                                     scanner->decimal_comma,
                                     scanner->by_semicolons,
                                     0};
            return true;
        }
    }
    scanner->at = scanner->end;
    return false;
}

int64_t bsv_scanner_count_lines(bsv_scanner *scanner) {
    int64_t lines = 0;
    while (bsv_scanner_next_line(scanner))
        lines++;
    return lines;
}

static int field_length(const bsv_scanner *scanner, const char *at) {
    const char *stops = scanner->decimal_comma ? " \t;\n" : " \t;,\n";
    return (int)bsv_min(bsv_min((int64_t)strcspn(at, stops), scanner->end - at), LONGEST_QUOTE);
}

/* Moves past the gap after a field. */
static bsv_code take_gap(bsv_scanner *scanner, const char *field, bsv_error *error) {
    const char *at = scanner->at;
    int separators = 0;
    for (; at < scanner->end; at++) {
        const bool separates = *at == ';' || (*at == ',' && !scanner->decimal_comma);
        if (!separates && !is_blank(*at))
            break;
        separators += separates;
    }
    if (at == scanner->at && at < scanner->end)
        return bsv_scanner_fail(
            scanner, error, "'%.*s' is not a number%s", field_length(scanner, field), field,
            scanner->decimal_comma && memchr(field, '.', (size_t)field_length(scanner, field))
                ? ", as this file has decimal commas"
                : "");
    if (separators > 1)
        return bsv_scanner_fail(scanner, error, "the field after number %d is empty",
                                scanner->fields);
    if (scanner->by_semicolons && at < scanner->end &&
        !memchr(scanner->at, ';', (size_t)(at - scanner->at)))
        return bsv_scanner_fail(scanner, error,
                                "some numbers are separated by semicolons, and others are not");
    scanner->at = at;
    return BSV_SUCCESS;
}

bsv_code bsv_scanner_number(bsv_scanner *scanner, double complex *value, bool *is_complex,
                            bsv_error *error) {
    const char *field = scanner->at;
    const bool is_quoted = *field == '"';
    const char *stop = bsv_parse_number(field + is_quoted, scanner->end, scanner->decimal_comma,
                                        value, is_complex);
    if (!stop && (*field == ',' || *field == ';'))
        return bsv_scanner_fail(scanner, error,
                                "its first field is empty; a table must have no row labels");
    if (!stop || (is_quoted && (stop == scanner->end || *stop++ != '"')))
        return bsv_scanner_fail(scanner, error, "'%.*s' is not a number, or is too large",
                                field_length(scanner, field), field);
    scanner->at = stop;
    scanner->fields++;
    return take_gap(scanner, field, error);
}

bsv_code bsv_scanner_real(bsv_scanner *scanner, const char *what, double *value, bsv_error *error) {
    if (!bsv_scanner_has_number(scanner))
        return bsv_scanner_fail(scanner, error, "it ends before %s", what);
    double complex number = 0;
    bool is_complex = false;
    BSV_TRY(bsv_scanner_number(scanner, &number, &is_complex, error));
    *value = creal(number);
    return is_complex ? bsv_scanner_fail(scanner, error, "%s must be real", what) : BSV_SUCCESS;
}

bsv_code bsv_scanner_integer(bsv_scanner *scanner, const char *what, int64_t least, int64_t most,
                             int64_t *value, bsv_error *error) {
    double number = 0;
    BSV_TRY(bsv_scanner_real(scanner, what, &number, error));
    if (number != floor(number) || !(number >= (double)least && number <= (double)most))
        return bsv_scanner_fail(scanner, error,
                                "%s is %.16g; expected a whole number from %" PRId64 " to %" PRId64,
                                what, number, least, most);
    *value = (int64_t)number;
    return BSV_SUCCESS;
}

bsv_code bsv_scanner_end_line(const bsv_scanner *scanner, bsv_error *error) {
    if (bsv_scanner_has_number(scanner))
        return bsv_scanner_fail(scanner, error, "it has more than the %d numbers expected",
                                scanner->fields);
    return BSV_SUCCESS;
}

typedef struct {
    int fields, last_numbers; /* in all, and the numbers that end it */
    bool begins_with_word;
} line_census;

static bool means_missing(const char *field, size_t length) {
    static const char *const words[] = {"na", "n/a", "null", "none", "missing"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strlen(words[i]) == length && strncasecmp(field, words[i], length) == 0)
            return true;
    return false;
}

static line_census census_of(const bsv_scanner *scanner) {
    line_census census = {0};
    for (const char *at = scanner->at; (at += strspn(at, " \t;,\"")) < scanner->end;
         census.fields++) {
        const char *stop = at + bsv_min((int64_t)strcspn(at, " \t;,\"\n"), scanner->end - at);
        double complex value = 0;
        bool is_complex = false;
        const bool is_number = bsv_parse_number(at, stop, false, &value, &is_complex) == stop;
        census.last_numbers = is_number ? census.last_numbers + 1 : 0;
        /* What starts like a number is a mistyped one, unless it is a ruled line. */
        if (census.fields == 0)
            census.begins_with_word =
                !is_number && !means_missing(at, (size_t)(stop - at)) &&
                (!strchr("0123456789+-.([#", *at) || strncmp(at, "---", 3) == 0);
        at = stop;
    }
    return census;
}

bsv_code bsv_scanner_skip_titles(bsv_scanner *scanner, bsv_error *error) {
    for (bsv_scanner line = *scanner; bsv_scanner_next_line(&line); *scanner = line) {
        const line_census own = census_of(&line);
        if (!own.begins_with_word)
            break;
        /* It may be a row like the next, with a word in or before its first number. */
        bsv_scanner after = line;
        const int columns = bsv_scanner_next_line(&after) ? census_of(&after).fields : 0;
        if (own.last_numbers >= bsv_max(columns - 1, 1) && own.fields <= columns + 1)
            return bsv_scanner_fail(
                &line, error, "'%.*s' is not a number; if the line is a title, start it with #",
                field_length(&line, line.at), line.at);
    }
    return BSV_SUCCESS;
}

/* What the commas of a text, outside brackets, say about themselves. */
typedef struct {
    int64_t lines, lines_with_comma, first_line;
    bool has_semicolon, has_point;
    bool separates;     /* one stands where no decimal mark can */
    bool marks;         /* one can hardly be anything else */
    bool not_thousands; /* one is not as in 1,234 */
} comma_evidence;

static void weigh_comma(const char *line, const char *at, const char *end,
                        comma_evidence *evidence) {
    const size_t after = strspn(at + 1, "0123456789");
    const char *start = at;
    while (start > line && isdigit((unsigned char)start[-1]))
        start--;
    evidence->separates |= after == 0 || start == at || (start > line && start[-1] == ',');
    evidence->marks |= after > 1 && at[1] == '0' && at + 1 + after <= end;
    const char before = (char)(start > line ? start[-1] : ' ');
    evidence->not_thousands |= after != 3 || at - start > 3 || before == '.' ||
                               (*start == '0' && before != ',') || (at[4] && strchr("eEdD", at[4]));
}

static void weigh_line(const bsv_scanner *line, comma_evidence *evidence) {
    int commas = 0, depth = 0;
    bool has_gap = false, in_quotes = false, is_quoted = false;
    for (const char *at = line->at; at < line->end; at++) {
        depth += (*at == '(') - (*at == ')');
        in_quotes ^= *at == '"';
        evidence->has_semicolon |= *at == ';';
        evidence->has_point |= *at == '.';
        has_gap |= is_blank(*at) && depth == 0;
        if (*at == ',' && depth == 0) {
            commas++;
            is_quoted |= in_quotes;
            weigh_comma(line->at, at, line->end, evidence);
        }
    }
    evidence->lines++;
    evidence->lines_with_comma += commas > 0;
    evidence->marks |= commas > 0 && (has_gap || is_quoted);
    evidence->separates |= commas > 1 && !has_gap && !is_quoted;
    if (commas > 0 && evidence->first_line == 0)
        evidence->first_line = line->line;
}

bsv_code bsv_scanner_find_style(bsv_scanner *scanner, bsv_decimal decimal,
                                bsv_expectation expectation, bsv_error *error) {
    comma_evidence seen = {0};
    bsv_scanner line = *scanner;
    while (bsv_scanner_next_line(&line))
        weigh_line(&line, &seen);
    scanner->by_semicolons = seen.has_semicolon;
    scanner->decimal_comma = decimal == BSV_DECIMAL_COMMA;
    if (decimal != BSV_DECIMAL_AUTO || seen.lines_with_comma == 0)
        return BSV_SUCCESS;
    line.line = seen.first_line;
    if (!seen.has_semicolon && !seen.not_thousands &&
        (seen.has_point || (seen.separates && seen.marks)))
        return bsv_scanner_fail(&line, error,
                                "its commas may group thousands; save the numbers without "
                                "grouping, or give --decimal point if each comma separates two");
    if (seen.has_semicolon || seen.has_point || seen.separates) {
        scanner->decimal_comma = seen.has_semicolon;
        return BSV_SUCCESS;
    }
    const bool is_mark = seen.marks || seen.lines_with_comma < seen.lines ||
                         (expectation == BSV_EXPECT_LIST && seen.lines > 1);
    if (is_mark && !seen.not_thousands)
        return bsv_scanner_fail(&line, error,
                                "its commas may be decimal marks or group thousands; give "
                                "--decimal comma, or save the numbers without grouping");
    if (!is_mark && expectation == BSV_EXPECT_EITHER && seen.lines > 1)
        return bsv_scanner_fail(&line, error,
                                "its comma may be a decimal mark or separate two numbers; give "
                                "--decimal comma or --decimal point");
    scanner->decimal_comma = is_mark;
    return BSV_SUCCESS;
}
