#include "import/file_order.h"

#include <stdlib.h>
#include <string.h>

#include "text/characters.h"

/* The next run of digits, without leading zeros. Returns its length, which is 0 if none is left. */
static size_t next_number(const char **at) {
    *at += strcspn(*at, "0123456789");
    while (**at == '0' && bsv_digits_at(*at) > 1)
        ++*at;
    return bsv_digits_at(*at);
}

/* Whether the names first differ in a number, and the earlier one has more digits there. */
static bool is_misplaced(const char *earlier, const char *later) {
    size_t same = 0;
    while (earlier[same] && earlier[same] == later[same])
        same++;
    while (same > 0 && bsv_digits_at(earlier + same - 1) > 0)
        same--;
    earlier += same;
    later += same;
    return bsv_digits_at(later) > 0 && bsv_digits_at(earlier) > bsv_digits_at(later) &&
           next_number(&earlier) > next_number(&later);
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

static int compare_naturally(const void *left, const void *right) {
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

static bsv_code order_list(bsv_file_list files, bsv_file_order order, bsv_error *error) {
    if (order == BSV_FILES_NATURAL && files.count > 1)
        qsort(files.names, (size_t)files.count, sizeof *files.names, compare_naturally);
    for (int i = 1; order == BSV_FILES_UNSAID && i < files.count; i++)
        if (is_misplaced(files.names[i - 1], files.names[i]))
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
