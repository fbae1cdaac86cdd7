#include "import/file_order.h"

#include <stdlib.h>
#include <string.h>

#include "base/parse.h"
#include "text/characters.h"

/* Moves `*at` to the next run of digits, past its leading zeros. Returns the run's length, which is
 * 0 if there is none. */
static size_t next_number(const char **at) {
    *at += strcspn(*at, "0123456789");
    while (**at == '0' && bsv_digits_at(*at) > 1)
        ++*at;
    return bsv_digits_at(*at);
}

static bool starts_number(const char *at, bool has_signs) {
    return bsv_digits_at(at + (has_signs && (*at == '-' || *at == '+'))) > 0;
}

/* Returns the number at `*at`, with any sign and any fraction after a point, and moves past it. */
static double take_number(const char **at) {
    bsv_text text = {""};
    size_t length = !bsv_digits_at(*at);
    length += bsv_digits_at(*at + length);
    if ((*at)[length] == '.' && bsv_digits_at(*at + length + 1) > 0)
        length += 1 + bsv_digits_at(*at + length + 1);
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
static bool has_signed_numbers(bsv_file_list files) {
    bool is_so = false;
    for (int i = 1; i < files.count; i++)
        is_so |= difference_of(files.names[i - 1], files.names[i], false).lies_in_sign;
    return is_so;
}

/* Whether the two names are out of numerical order in a way that a shell's sorting explains. */
static bool is_misplaced(const char *earlier, const char *later, bool has_signs) {
    const difference found = difference_of(earlier, later, has_signs);
    return found.lies_in_number && found.order > 0 && (found.first_is_longer || has_signs);
}

static bool have_same_numbers(const char *a, const char *b) {
    for (size_t length = 1; length > 0; a += length, b += length) {
        length = next_number(&a);
        if (length != next_number(&b) || strncmp(a, b, length) != 0)
            return false;
    }
    return true;
}

static bool go_together(bsv_file_list a, bsv_file_list b) {
    bool is_so = a.count == b.count;
    for (int i = 0; is_so && i < a.count; i++)
        is_so = have_same_numbers(a.names[i], b.names[i]);
    return is_so;
}

static int compare_naturally(const void *left, const void *right, void *has_signs) {
    return difference_of(*(char *const *)left, *(char *const *)right, *(bool *)has_signs).order;
}

static bsv_code order_list(bsv_file_list files, bsv_file_order order, bsv_error *error) {
    bool has_signs = has_signed_numbers(files);
    if (order == BSV_FILES_NATURAL && files.count > 1)
        qsort_r(files.names, (size_t)files.count, sizeof *files.names, compare_naturally,
                &has_signs);
    for (int i = 1; order == BSV_FILES_UNSAID && i < files.count; i++)
        if (is_misplaced(files.names[i - 1], files.names[i], has_signs))
            return BSV_FAIL(error, BSV_INVALID,
                            "%s comes before %s, so their numbers are out of order; give "
                            "--file-order natural to sort the files by number, or --file-order "
                            "given to keep them as they are",
                            files.names[i - 1], files.names[i]);
    return BSV_SUCCESS;
}

bsv_code bsv_import_order_files(const bsv_import_request *request, bsv_error *error) {
    const bsv_file_list matrices = request->indptr ? request->values : request->a;
    if (request->file_order == BSV_FILES_UNSAID && go_together(matrices, request->b))
        return BSV_SUCCESS;
    BSV_TRY(order_list(matrices, request->file_order, error));
    return order_list(request->b, request->file_order, error);
}
