#include "base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

bool bsv_take_integer(const char **text, int64_t *value) {
    if (!isdigit((unsigned char)**text))
        return false;
    char *end = NULL;
    errno = 0;
    *value = strtoll(*text, &end, 10);
    *text = end;
    return errno == 0;
}

static locale_t plain_locale;

/* newlocale cannot fail for the "C" locale, which the C library always has ready. */
static void make_plain_locale(void) {
    plain_locale = newlocale(LC_ALL_MASK, "C", NULL);
}

double bsv_plain_strtod(const char *text, char **end) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_plain_locale);
    return strtod_l(text, end, plain_locale);
}

bool bsv_parse_positive(const char *text, double *value) {
    char *end = NULL;
    *value = bsv_plain_strtod(text, &end);
    return end != text && !*end && isfinite(*value) && *value > 0;
}

static bool take_index(const char **text, bool may_be_negative, int64_t *index) {
    const bool is_negative = may_be_negative && **text == '-';
    *text += is_negative;
    if (!bsv_take_integer(text, index))
        return false;
    *index *= is_negative ? -1 : 1;
    return true;
}

bool bsv_parse_range(const char *text, bool may_be_negative, bsv_range *range) {
    *range = (bsv_range){.given = true, .stop = BSV_TO_END};
    if (*text != ':' && !take_index(&text, may_be_negative, &range->start))
        return false;
    if (*text != ':')
        return false;
    text++;
    return !*text || (take_index(&text, may_be_negative, &range->stop) && !*text);
}

bool bsv_parse_choice(const char *const *choices, const char *text, unsigned *choice) {
    for (unsigned i = 0; *text && choices[i]; i++)
        if (strcmp(text, choices[i]) == 0) {
            *choice = i;
            return true;
        }
    return false;
}

bsv_text bsv_choices_text(const char *const *choices) {
    bsv_text shown = {""};
    for (; *choices; choices++)
        bsv_append(shown.text, sizeof shown.text, "%s%s", *shown.text ? "|" : "", *choices);
    return shown;
}
