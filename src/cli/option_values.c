#include "cli/option_values.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/parse.h"
#include "run/job.h"

/* Parses [[H:]M:]S, where the seconds may have a fraction. A limit of 0 becomes a microsecond,
 * because a stored 0 means that there is no limit. */
static bool parse_duration(const bsv_option *option, const char *text, void *member) {
    (void)option;
    double *seconds = member;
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
static bool parse_bytes(const bsv_option *option, const char *text, void *member) {
    (void)option;
    int64_t *bytes = member;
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

static bool parse_gpus(const bsv_option *option, const char *text, void *member) {
    (void)option;
    bsv_gpu_list *list = member;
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

const bsv_value_kind bsv_duration_value = {parse_duration, .hint = "such as 90 or 1:30:00"};
const bsv_value_kind bsv_bytes_value = {parse_bytes, .hint = "such as 512M or 4G"};
const bsv_value_kind bsv_gpus_value = {parse_gpus, .hint = "numbers of GPUs such as 0,2"};
const bsv_value_kind bsv_files_value = {0};
