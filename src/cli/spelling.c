/* Names are compared by their edit distance: the fewest insertions, deletions and replacements that
 * turn a into b (Wagner and Fischer, "The String-to-String Correction Problem", J. ACM, 1974). For
 * the first i characters of a and the first j of b, it is
 *
 *     d(i, j) = min(d(i−1, j) + 1, d(i, j−1) + 1, d(i−1, j−1) + [a(i) ≠ b(j)]),
 *
 * with d(i, 0) = i and d(0, j) = j. */
#include "cli/spelling.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 31 };

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Returns the edit distance from `typed`, in lower case, to `name`. Only one row of d is kept. */
static size_t distance(const char *typed, size_t length, const char *name) {
    const size_t columns = smaller(strlen(name), LONGEST_NAME);
    size_t row[LONGEST_NAME + 1];
    for (size_t j = 0; j <= columns; j++)
        row[j] = j;
    for (size_t i = 0; i < length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= columns; j++) {
            const size_t replace = diagonal + (tolower((unsigned char)typed[i]) != name[j - 1]);
            diagonal = row[j];
            row[j] = smaller(replace, smaller(row[j], row[j - 1]) + 1);
        }
    }
    return row[columns];
}

void bsv_spelling_offer(bsv_spelling *spelling, const char *candidate) {
    const size_t length = spelling->length;
    const int is_prefix = length >= 3 && strncmp(spelling->typed, candidate, length) == 0;
    const size_t edits = is_prefix ? 1 : distance(spelling->typed, length, candidate);
    if (edits <= smaller((length + 2) / 3, 3) &&
        (!spelling->nearest || edits < spelling->distance)) {
        spelling->nearest = candidate;
        spelling->distance = edits;
    }
}
