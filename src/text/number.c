#include "text/number.h"

#include <math.h>
#include <strings.h>

#include "base/parse.h"
#include "text/characters.h"

enum { LONGEST_NUMBER = 1200 }; /* every double, written out exactly, is shorter */

typedef struct {
    const char *at, *end;
    bsv_number_style style;
} cursor;

/* A real number, respelled for strtod. */
typedef struct {
    size_t length;
    char text[LONGEST_NUMBER + 1];
} spelling;

static bool sees(const cursor *c, const char *any) {
    return c->at < c->end && strchr(any, *c->at);
}

static bool takes(cursor *c, const char *any) {
    return sees(c, any) && c->at++;
}

static bool takes_word(cursor *c, const char *word) {
    const size_t length = strlen(word);
    return (size_t)(c->end - c->at) >= length && strncasecmp(c->at, word, length) == 0 &&
           (c->at += length);
}

static void skip_spaces(cursor *c) {
    while (c->at < c->end && bsv_space_at(c->at))
        c->at += bsv_space_at(c->at);
}

/* Returns '+', '-', or 0 if there is no sign. */
static char take_sign(cursor *c) {
    const size_t minus = c->at < c->end ? bsv_minus_at(c->at) : 0;
    c->at += minus;
    if (minus > 0)
        return '-';
    return takes(c, "+") ? '+' : '\0';
}

static size_t digits_at(const cursor *c) {
    return c->at < c->end ? bsv_digits_at(c->at) : 0;
}

/* Appends `text` to the number. If it does not fit, only `length` grows, so the caller can tell. */
static void spell(spelling *number, const char *text, size_t length) {
    if (number->length + length <= LONGEST_NUMBER)
        memcpy(number->text + number->length, text, length);
    number->length += length;
}

static size_t take_digits(cursor *c, spelling *number) {
    const size_t count = digits_at(c);
    spell(number, c->at, count);
    c->at += count;
    return count;
}

static const char *decimal_mark(const cursor *c) {
    return c->style.decimal_comma ? "," : ".";
}

/* Takes an exponent, if one follows. Fortran may write D or Q for E, and drops the letter before an
 * exponent of three digits, as in 1.0-100. */
static void take_exponent(cursor *c, bool has_mark, spelling *number) {
    cursor rest = *c;
    const bool has_letter = takes(&rest, "eEdDqQ");
    const char sign = take_sign(&rest);
    const size_t digits = digits_at(&rest);
    const cursor after = {rest.at + digits, rest.end, rest.style};
    const bool is_bare = sign && has_mark && digits == 3 && !sees(&after, "ijIJ.*eEdD") &&
                         !sees(&after, decimal_mark(c));
    if (has_letter ? digits == 0 : !is_bare)
        return;
    spell(number, sign == '-' ? "e-" : "e+", 2);
    take_digits(&rest, number);
    *c = rest;
}

static bool take_real(cursor *c, double *value) {
    const double sign = take_sign(c) == '-' ? -1 : 1;
    const bool is_nan = takes_word(c, "nan");
    if (is_nan || takes_word(c, "infinity") || takes_word(c, "inf")) {
        *value = is_nan ? NAN : sign * INFINITY;
        return true;
    }
    spelling number;
    number.length = 0;
    const bool may_group = c->style.points_group && !sees(c, "0");
    size_t digits = take_digits(c, &number);
    while (may_group && digits >= 1 && digits <= 3 && sees(c, ".") &&
           bsv_digits_at(c->at + 1) == 3) {
        c->at++;
        take_digits(c, &number);
    }
    const bool has_mark = takes(c, decimal_mark(c));
    if (has_mark) {
        spell(&number, ".", 1);
        digits += take_digits(c, &number);
    }
    take_exponent(c, has_mark, &number);
    if (digits == 0 || number.length > LONGEST_NUMBER)
        return false;
    number.text[number.length] = '\0';
    *value = sign * bsv_plain_strtod(number.text, NULL);
    return isfinite(*value);
}

static bool takes_unit(cursor *c) {
    cursor rest = *c;
    takes(&rest, "*");
    if (!takes_word(&rest, "im") && !takes(&rest, "ijIJ"))
        return false;
    *c = rest;
    return true;
}

/* Takes the imaginary part that follows a real part, as in "1+2i" or MATLAB's "1 + 2i". But "1 +2i"
 * is two numbers. */
static bool take_imaginary(cursor *c, double *part) {
    cursor rest = *c;
    skip_spaces(&rest);
    const bool is_spaced = rest.at > c->at;
    const char sign = take_sign(&rest);
    if (!sign || is_spaced != (rest.at < rest.end && bsv_space_at(rest.at)))
        return false;
    skip_spaces(&rest);
    double size = 0;
    if (!take_real(&rest, &size) || !takes_unit(&rest))
        return false;
    *part = sign == '-' ? -size : size;
    *c = rest;
    return true;
}

const char *bsv_parse_number(const char *at, const char *end, bsv_number_style style,
                             double complex *value, bool *is_complex) {
    cursor c = {at, end, style};
    double parts[2] = {0, 0};
    const bool in_brackets = takes(&c, "(");
    if (in_brackets)
        skip_spaces(&c);
    if (!take_real(&c, &parts[0]))
        return NULL;
    if (takes_unit(&c)) {
        parts[1] = parts[0];
        parts[0] = 0;
        *is_complex = true;
    } else if (take_imaginary(&c, &parts[1])) {
        *is_complex = true;
    } else if (in_brackets && (skip_spaces(&c), takes(&c, ","))) { /* Fortran's and C++'s (1,2) */
        skip_spaces(&c);
        if (!take_real(&c, &parts[1]))
            return NULL;
        *is_complex = true;
    } else if (in_brackets) { /* (1) is −1 in a spreadsheet, but 1 in C++ */
        return NULL;
    }
    if (in_brackets)
        skip_spaces(&c);
    *value = bsv_complex(parts[0], parts[1]);
    return !in_brackets || takes(&c, ")") ? c.at : NULL;
}
