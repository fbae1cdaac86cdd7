#include "text/table_parse.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/size.h"
#include "base/text.h"
#include "text/characters.h"
#include "text/matrix_market.h"
#include "text/triplets.h"

static bsv_code read_line(bsv_scanner *scanner, bsv_role role, int64_t *capacity, bsv_table *table,
                          bsv_error *error) {
    while (bsv_scanner_has_number(scanner)) {
        if (table->count == BSV_LARGEST_TABLE)
            return bsv_scanner_fail(scanner, error, "the file has more than 2^30 numbers");
        if (table->count == *capacity) {
            *capacity = 2 * *capacity + 256;
            BSV_TRY(bsv_table_reserve(table, *capacity, error));
        }
        double complex *value = &table->values[table->count++];
        if (role != BSV_ROLE_INDICES) {
            BSV_TRY(bsv_scanner_number(scanner, value, &table->is_complex, error));
            continue;
        }
        int64_t index = 0;
        BSV_TRY(bsv_scanner_integer(scanner, "an index", 0, BSV_LARGEST_TABLE, &index, error));
        *value = (double)index;
    }
    return BSV_SUCCESS;
}

static bsv_code refuse_uneven(const bsv_scanner *line, int64_t first_line, const bsv_table *table,
                              bsv_error *error) {
    bsv_scanner_fail(line, error, "it has %d number%s, and line %" PRId64 " has %" PRId64,
                     line->fields, bsv_plural(line->fields), first_line, table->columns);
    if (table->rows == 1)
        bsv_append(error->message, sizeof error->message,
                   "; if that line is a heading, give --skip-rows %" PRId64, first_line);
    if (line->comment < line->stop)
        bsv_append(error->message, sizeof error->message, "; '%.*s' counts as a comment",
                   (int)bsv_min(line->stop - line->comment, 20), line->comment);
    return BSV_INVALID;
}

static bsv_code read_rows(bsv_scanner line, bsv_role role, bsv_table *table, bsv_error *error) {
    for (int64_t capacity = 0, first_line = 0; bsv_scanner_next_line(&line); table->rows++) {
        BSV_TRY(bsv_refuse_row_label(&line, error));
        BSV_TRY(read_line(&line, role, &capacity, table, error));
        if (table->rows == 0) {
            table->columns = line.fields;
            first_line = line.line;
        } else if (!bsv_role_is_list(role) && line.fields != table->columns) {
            return refuse_uneven(&line, first_line, table, error);
        }
    }
    return table->count > 0 ? BSV_SUCCESS : BSV_FAIL(error, BSV_INVALID, "it holds no numbers");
}

/* Wannier90's _band.kpt begins with a line that holds the count of its points. If there is such a
 * line, this sets `*count` and moves `body` past it. */
static bsv_code take_count_line(bsv_scanner *body, int64_t *count, bsv_error *error) {
    bsv_scanner line = *body;
    if (!bsv_scanner_next_line(&line) || line.at + bsv_digits_at(line.at) != line.end)
        return BSV_SUCCESS;
    BSV_TRY(
        bsv_scanner_integer(&line, "the count of the points", 1, BSV_LARGEST_TABLE, count, error));
    *body = line;
    const int64_t points = bsv_scanner_count_lines(&line);
    if (points != *count)
        return bsv_scanner_fail(body, error,
                                "it calls for %" PRId64 " points, and the file has %" PRId64,
                                *count, points);
    return BSV_SUCCESS;
}

static void drop_last_column(bsv_table *table) {
    const int64_t kept = --table->columns;
    table->count = table->rows * kept;
    for (int64_t at = 0; at < table->count; at++)
        table->values[at] = table->values[at + at / kept];
}

static bsv_code replace_by_triplets(const bsv_read_table *read, bsv_table *table,
                                    bsv_error *error) {
    bsv_table sparse = {0};
    const bsv_code code = bsv_triplets_convert(read, &sparse, error);
    bsv_table_free(table);
    *table = sparse;
    return code;
}

static bsv_code parse_plain(const bsv_document *document, bsv_role role,
                            const bsv_text_options *options, bsv_table *table, bsv_error *error) {
    static const bsv_expectation expectations[] = {[BSV_ROLE_MATRIX] = BSV_EXPECT_COLUMNS,
                                                   [BSV_ROLE_RHS] = BSV_EXPECT_EITHER,
                                                   [BSV_ROLE_POINTS] = BSV_EXPECT_COLUMNS,
                                                   [BSV_ROLE_VALUES] = BSV_EXPECT_LIST,
                                                   [BSV_ROLE_INDICES] = BSV_EXPECT_COLUMNS};
    const bool is_list = bsv_role_is_list(role), is_dense = options->kind == BSV_TABLE_DENSE;
    bsv_scanner top = bsv_scanner_start(document);
    while (top.line < options->skipped_rows && bsv_scanner_step(&top))
        continue;
    bsv_read_table read = {table, top, .role = role, .options = options};
    int64_t counted_points = 0;
    BSV_TRY(bsv_skip_titles(&read.body, error));
    if (role == BSV_ROLE_POINTS)
        BSV_TRY(take_count_line(&read.body, &counted_points, error));
    BSV_TRY(bsv_settle_separators(&read.body, options->decimal, expectations[role], error));
    if (!is_list)
        BSV_TRY(bsv_refuse_odd_cells(read.body, error));
    BSV_TRY(read_rows(read.body, role, table, error));
    if (counted_points > 0) { /* the count shows that no row is lost or is a heading */
        if (table->columns == 4)
            drop_last_column(table);
        return BSV_SUCCESS;
    }
    BSV_TRY(bsv_check_skipped_lines(top, &read.body, is_list ? 0 : table->columns, is_dense,
                                    &read.heading, error));
    if (options->kind == BSV_TABLE_TRIPLETS && role == BSV_ROLE_MATRIX)
        return replace_by_triplets(&read, table, error);
    return is_dense ? BSV_SUCCESS : bsv_refuse_other_meanings(&read, error);
}

bsv_code bsv_table_parse(const bsv_document *document, bsv_role role,
                         const bsv_text_options *options, bsv_table *table, bsv_error *error) {
    *table = (bsv_table){0};
    const char *banner = bsv_matrix_market_banner(document);
    BSV_TRY(banner ? bsv_matrix_market_parse(document, banner, options->decimal, table, error)
                   : parse_plain(document, role, options, table, error));
    if (!bsv_role_is_list(role))
        return BSV_SUCCESS;
    if (banner && (table->is_sparse || bsv_min(table->rows, table->columns) > 1))
        return BSV_FAIL(error, BSV_INVALID,
                        "it is a Matrix Market matrix; expected a list, or give it as --a");
    table->rows = table->count;
    table->columns = 1;
    return BSV_SUCCESS;
}
