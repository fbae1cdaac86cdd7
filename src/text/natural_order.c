#include "text/natural_order.h"

#include <stdlib.h>
#include <string.h>

#include "base/parse.h"
#include "text/characters.h"

static bool starts_number(const char *at, bool has_signs) {
    return bsv_digits_at(at + (has_signs && (*at == '-' || *at == '+'))) > 0;
}

/* Returns the number at `*at`, and moves past it. It may have a sign, a fraction after a point, and
 * an exponent with a sign, as in 1e-05. */
static double take_number(const char **at) {
    bsv_text text = {""};
    size_t length = !bsv_digits_at(*at);
    length += bsv_digits_at(*at + length);
    if ((*at)[length] == '.' && bsv_digits_at(*at + length + 1) > 0)
        length += 1 + bsv_digits_at(*at + length + 1);
    const char *exponent = *at + length;
    if ((*exponent == 'e' || *exponent == 'E') && (exponent[1] == '-' || exponent[1] == '+') &&
        bsv_digits_at(exponent + 2) > 0)
        length += 2 + bsv_digits_at(exponent + 2);
    bsv_append(text.text, sizeof text.text, "%.*s", (int)length, *at);
    *at += length;
    return bsv_plain_strtod(text.text, NULL);
}

/* How two file names first differ. */
typedef struct {
    int order;            /* as strcmp's, with numbers compared by their values */
    bool lies_in_number;  /* the names first differ in the value of a number */
    bool first_is_longer; /* the first name's number has more digits before any point */
    bool lies_in_sign;    /* one name has a number there, and the other a number with a sign */
} difference;

static difference difference_of(const char *a, const char *b, bool has_signs) {
    const char *const names[] = {a, b};
    while (*a && *b) {
        if (starts_number(a, has_signs) && starts_number(b, has_signs)) {
            const bool is_longer = bsv_digits_at(a) > bsv_digits_at(b);
            const double x = take_number(&a), y = take_number(&b);
            if (x != y)
                return (difference){x < y ? -1 : 1, true, is_longer, false};
        } else if (*a == *b) {
            a++;
            b++;
        } else {
            break;
        }
    }
    const int order =
        *a != *b ? (unsigned char)*a - (unsigned char)*b : strverscmp(names[0], names[1]);
    return (difference){order, .lies_in_sign = starts_number(a, true) && starts_number(b, true)};
}

/* A hyphen is a minus sign if some names have it where others have a digit, as V-1 and V0 do. */
static bool has_signed_numbers(char *const *names, int64_t count) {
    bool is_so = false;
    for (int64_t i = 1; i < count; i++)
        is_so |= difference_of(names[i - 1], names[i], false).lies_in_sign;
    return is_so;
}

/* Whether the two names are out of numerical order in a way that a shell's sorting explains. */
static bool is_misplaced(const char *earlier, const char *later, bool has_signs) {
    const difference found = difference_of(earlier, later, has_signs);
    return found.lies_in_number && found.order > 0 && (found.first_is_longer || has_signs);
}

static int compare_naturally(const void *left, const void *right, void *has_signs) {
    return difference_of(*(char *const *)left, *(char *const *)right, *(bool *)has_signs).order;
}

static int compare_bytes(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void bsv_sort_naturally(char **names, int64_t count) {
    if (count < 2)
        return;
    qsort(names, (size_t)count, sizeof *names, compare_bytes); /* signs show between neighbours */
    bool has_signs = has_signed_numbers(names, count);
    qsort_r(names, (size_t)count, sizeof *names, compare_naturally, &has_signs);
}

int64_t bsv_first_misplaced(char *const *names, int64_t count) {
    const bool has_signs = has_signed_numbers(names, count);
    for (int64_t i = 1; i < count; i++)
        if (is_misplaced(names[i - 1], names[i], has_signs))
            return i;
    return 0;
}
