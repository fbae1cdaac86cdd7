#include "import/file_order.h"

#include <stdlib.h>
#include <string.h>

#include "text/characters.h"
#include "text/natural_order.h"

/* Moves `*at` to the next run of digits, past its leading zeros. Returns the run's length, which is
 * 0 if there is none. */
static size_t next_number(const char **at) {
    *at += strcspn(*at, "0123456789");
    while (**at == '0' && bsv_digits_at(*at) > 1)
        ++*at;
    return bsv_digits_at(*at);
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

static bsv_code order_list(bsv_file_list files, bsv_file_order order, bsv_error *error) {
    if (order == BSV_FILES_NATURAL)
        bsv_sort_naturally(files.names, files.count);
    const int64_t at =
        order == BSV_FILES_UNSAID ? bsv_first_misplaced(files.names, files.count) : 0;
    if (at > 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s comes before %s, so their numbers are out of order; give "
                        "--file-order natural to sort the files by number, or --file-order "
                        "given to keep them as they are",
                        files.names[at - 1], files.names[at]);
    return BSV_SUCCESS;
}

bsv_code bsv_import_order_files(const bsv_import_request *request, bsv_error *error) {
    const bsv_file_list matrices = request->indptr ? request->values : request->a;
    if (request->file_order == BSV_FILES_UNSAID && go_together(matrices, request->b))
        return BSV_SUCCESS;
    BSV_TRY(order_list(matrices, request->file_order, error));
    return order_list(request->b, request->file_order, error);
}
