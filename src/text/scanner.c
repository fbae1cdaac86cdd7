#include "text/scanner.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/size.h"
#include "text/characters.h"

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
    const char *text = document->text;
    return (bsv_scanner){text, text, text, text, text, .next = text};
}

/* Where the line's comment starts, or `stop`. In 5% and 1.#INF the mark is part of a field, which
 * then fails as a number. */
static const char *find_comment(const char *data, const char *stop) {
    if (strncmp(data, "//", 2) == 0)
        return data;
    for (const char *at = data; (at += strcspn(at, "#%!" BSV_LINE_ENDS)) < stop; at++) {
        const bool is_percent = *at == '%' && at > data && isdigit((unsigned char)at[-1]);
        const bool is_in_number =
            *at == '#' && at > data && at[-1] == '.' && isupper((unsigned char)at[1]);
        if (!is_percent && !is_in_number)
            return at;
    }
    return stop;
}

/* Where the data end, without the blanks and separators after the last field. */
static const char *trim(const char *data, const char *end) {
    for (;;) {
        int64_t bytes = end > data && (end[-1] == ',' || end[-1] == ';');
        for (int64_t length = 1; bytes == 0 && length <= bsv_min(end - data, 3); length++)
            bytes = (int64_t)bsv_blank_at(end - length) == length ? length : 0;
        if (bytes == 0)
            return end;
        end -= bytes;
    }
}

bool bsv_scanner_step(bsv_scanner *scanner) {
    scanner->at = scanner->end;
    if (!*scanner->next)
        return false;
    const char *start = scanner->next, *stop = start + strcspn(start, BSV_LINE_ENDS);
    if (strncmp(start, BSV_BYTE_ORDER_MARK, 3) == 0)
        start += 3;
    scanner->start = start;
    scanner->stop = stop;
    scanner->next = stop + (*stop != '\0') + (strncmp(stop, "\r\n", 2) == 0);
    scanner->at = bsv_skip_blanks(start, stop);
    scanner->comment = find_comment(scanner->at, stop);
    scanner->end = trim(scanner->at, scanner->comment);
    scanner->line++;
    scanner->fields = 0;
    return true;
}

bool bsv_scanner_next_line(bsv_scanner *scanner) {
    while (bsv_scanner_step(scanner))
        if (bsv_scanner_has_number(scanner))
            return true;
    return false;
}

int64_t bsv_scanner_count_lines(bsv_scanner *scanner) {
    int64_t lines = 0;
    while (bsv_scanner_next_line(scanner))
        lines++;
    return lines;
}

int bsv_scanner_quoted_length(const bsv_scanner *scanner, const char *at) {
    const char *stops = scanner->style.decimal_comma ? " \t;" BSV_LINE_ENDS : " \t;," BSV_LINE_ENDS;
    return (int)bsv_min((int64_t)strcspn(at, stops), LONGEST_QUOTE);
}

/* Whether the gap between `field` and `next` may group thousands, as in 1 234: one to three digits,
 * one space, and three digits. A no-break space always may, but a plain space only if tabs separate
 * other numbers of the text. */
static bool may_group_thousands(const bsv_scanner *scanner, const char *field, const char *next) {
    const char *gap = scanner->at, *digits = field + bsv_minus_at(field) + (*field == '+');
    const bool is_so = gap - digits <= 3 && digits + bsv_digits_at(digits) == gap &&
                       gap + bsv_space_at(gap) == next && bsv_digits_at(next) == 3;
    return is_so && (*gap != ' ' || scanner->has_tabs);
}

/* Moves past the gap after a field. */
static bsv_code take_gap(bsv_scanner *scanner, const char *field, bsv_error *error) {
    const bool decimal_comma = scanner->style.decimal_comma;
    const char *at = bsv_skip_blanks(scanner->at, scanner->end);
    int commas = 0, semicolons = 0;
    while (at < scanner->end && (*at == ';' || (*at == ',' && !decimal_comma))) {
        commas += *at == ',';
        semicolons += *at == ';';
        at = bsv_skip_blanks(at + 1, scanner->end);
    }
    const bool goes_on = at < scanner->end;
    if (at == scanner->at && goes_on) {
        const int length = bsv_scanner_quoted_length(scanner, field);
        const bool has_point = decimal_comma && memchr(field, '.', (size_t)length);
        return bsv_scanner_fail(scanner, error, "'%.*s' is not a number%s%s", length, field,
                                has_point ? ", as this file has decimal commas" : "",
                                has_point && !scanner->style.points_group
                                    ? "; if its points group thousands, give --decimal comma"
                                    : "");
    }
    if (commas + semicolons > 1)
        return bsv_scanner_fail(scanner, error, "the field after number %d is empty",
                                scanner->fields);
    if (goes_on && may_group_thousands(scanner, field, at))
        return bsv_scanner_fail(scanner, error,
                                "the space after number %d may group thousands; save the numbers "
                                "without grouping",
                                scanner->fields);
    if (goes_on && scanner->by_semicolons && semicolons == 0)
        return bsv_scanner_fail(scanner, error,
                                "some numbers are separated by semicolons, and others are not");
    scanner->at = at;
    return BSV_SUCCESS;
}

bsv_code bsv_scanner_number(bsv_scanner *scanner, double complex *value, bool *is_complex,
                            bsv_error *error) {
    const char *field = scanner->at;
    const bool is_quoted = *field == '"';
    const char *stop =
        bsv_parse_number(field + is_quoted, scanner->end, scanner->style, value, is_complex);
    if (!stop && (*field == ',' || *field == ';'))
        return bsv_scanner_fail(scanner, error,
                                "its first field is empty; write nan for a number that is missing, "
                                "and save a table without row labels");
    if (!stop || (is_quoted && (stop == scanner->end || *stop++ != '"')))
        return bsv_scanner_fail(scanner, error, "'%.*s' is not a number, or is too large",
                                bsv_scanner_quoted_length(scanner, field), field);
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
