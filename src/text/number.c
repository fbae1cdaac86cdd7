#include "text/number.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_DIGITS = 800 }; /* no double needs more */

typedef struct {
    const char *at, *end;
    char mark;
} cursor;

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
    while (takes(c, " "))
        continue;
}

static bool sees_digit(const cursor *c) {
    return c->at < c->end && isdigit((unsigned char)*c->at);
}

/* Fortran writes D or Q for E, and drops the letter before three digits, as in 1.0-100. */
static long take_exponent(cursor *c, bool has_mark) {
    cursor rest = *c;
    const bool has_letter = takes(&rest, "eEdDqQ"), is_negative = sees(&rest, "-");
    const bool has_sign = takes(&rest, "+-");
    long exponent = 0, digits = 0;
    for (; sees_digit(&rest); rest.at++, digits++)
        exponent = exponent < 100000 ? 10 * exponent + (*rest.at - '0') : exponent;
    const bool is_bare = has_sign && has_mark && digits == 3 && !sees(&rest, "ijIJ.*eEdD") &&
                         !(rest.at < rest.end && *rest.at == c->mark);
    if (has_letter ? digits == 0 : !is_bare)
        return 0;
    *c = rest;
    return is_negative ? -exponent : exponent;
}

/* strtod gets whole digits and an exponent, which no locale reads differently. */
static bool take_real(cursor *c, double *value) {
    const double sign = sees(c, "-") ? -1 : 1;
    takes(c, "+-");
    const bool is_nan = takes_word(c, "nan");
    if (is_nan || takes_word(c, "infinity") || takes_word(c, "inf")) {
        *value = is_nan ? NAN : sign * INFINITY;
        return true;
    }
    char digits[MOST_DIGITS + 32];
    long count = 0, decimals = 0;
    bool has_mark = false;
    for (; c->at < c->end && count < MOST_DIGITS; c->at++) {
        if (sees_digit(c)) {
            digits[count++] = *c->at;
            decimals += has_mark;
        } else if (*c->at == c->mark && !has_mark) {
            has_mark = true;
        } else {
            break;
        }
    }
    snprintf(digits + count, 32, "e%ld", take_exponent(c, has_mark) - decimals);
    *value = sign * strtod(digits, NULL);
    return count > 0 && isfinite(*value);
}

static bool takes_unit(cursor *c) {
    cursor rest = *c;
    takes(&rest, "*");
    if (!takes_word(&rest, "im") && !takes(&rest, "ijIJ"))
        return false;
    *c = rest;
    return true;
}

/* "+2i", and MATLAB's " + 2i". But "1 +2i" is two numbers. */
static bool take_imaginary(cursor *c, double *part) {
    cursor rest = *c;
    skip_spaces(&rest);
    const bool is_spaced = rest.at > c->at, is_negative = sees(&rest, "-");
    if (!takes(&rest, "+-") || is_spaced != sees(&rest, " "))
        return false;
    skip_spaces(&rest);
    if (!take_real(&rest, part) || !takes_unit(&rest))
        return false;
    *part = is_negative ? -*part : *part;
    *c = rest;
    return true;
}

const char *bsv_parse_number(const char *at, const char *end, bool decimal_comma,
                             double complex *value, bool *is_complex) {
    cursor c = {at, end, decimal_comma ? ',' : '.'};
    union {
        double parts[2];
        double complex whole;
    } number = {{0, 0}};
    const bool in_brackets = takes(&c, "(");
    if (in_brackets)
        skip_spaces(&c);
    if (!take_real(&c, &number.parts[0]))
        return NULL;
    if (takes_unit(&c)) {
        number.parts[1] = number.parts[0];
        number.parts[0] = 0;
        *is_complex = true;
    } else if (take_imaginary(&c, &number.parts[1])) {
        *is_complex = true;
    } else if (in_brackets && (skip_spaces(&c), takes(&c, ","))) { /* Fortran's and C++'s (1,2) */
        skip_spaces(&c);
        if (!take_real(&c, &number.parts[1]))
            return NULL;
        *is_complex = true;
    } else if (in_brackets) { /* a spreadsheet's negative number, or C++'s real one */
        return NULL;
    }
    if (in_brackets)
        skip_spaces(&c);
    *value = number.whole;
    return !in_brackets || takes(&c, ")") ? c.at : NULL;
}
