#include "text/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"
#include "base/text.h"

bsv_code bsv_table_reserve(bsv_table *table, int64_t count, bsv_error *error) {
    void *values = reallocarray(table->values, (size_t)count + 1, sizeof *table->values);
    if (!values)
        return BSV_OUT_OF_MEMORY(error);
    table->values = values;
    if (table->is_sparse && !(table->places = calloc((size_t)count + 1, sizeof *table->places)))
        return BSV_OUT_OF_MEMORY(error);
    return BSV_SUCCESS;
}

void bsv_table_free(bsv_table *table) {
    free(table->values);
    free(table->places);
    *table = (bsv_table){0};
}

/* pandas heads a table without names with 0,1,2,… It is taken as data only in a square table of
 * integers or of two rows. */
static bsv_code refuse_numbered_columns(bsv_scanner line, bsv_error *error) {
    if (!bsv_scanner_next_line(&line) || line.end - line.at < 3 ||
        !strchr(line.decimal_comma ? ";\t" : ",;\t", line.at[1]))
        return BSV_SUCCESS;
    int64_t column = 0;
    for (const char *at = line.at; at < line.end; column++) {
        bsv_text expected = {""};
        bsv_append(expected.text, sizeof expected.text, "%" PRId64, column);
        const size_t length = strlen(expected.text);
        if (strncmp(at, expected.text, length) != 0 ||
            (at + length < line.end && at[length] != line.at[1]))
            return BSV_SUCCESS;
        at += length + 1;
    }
    bsv_scanner rest = line;
    const int64_t rows = 1 + bsv_scanner_count_lines(&rest);
    if (rows == 1 ||
        (rows == column && (rows == 2 || !strchr(line.next, line.decimal_comma ? ',' : '.'))))
        return BSV_SUCCESS;
    return bsv_scanner_fail(
        &line, error,
        "it may number the columns or be a row; delete it, or write its first number as 0.0");
}

/* R numbers the rows in quotes, and leaves the numbers bare. */
static bsv_code refuse_row_label(const bsv_scanner *line, bsv_error *error) {
    const char *closing =
        *line->at == '"' ? line->at + 1 + strspn(line->at + 1, "0123456789") : NULL;
    if (!closing || closing + 1 >= line->end || *closing != '"' ||
        memchr(closing + 1, '"', (size_t)(line->end - closing - 1)))
        return BSV_SUCCESS;
    return bsv_scanner_fail(
        line, error,
        "only its first field is in quotes, as a row label is; in R, write with row.names = FALSE");
}

typedef struct {
    int64_t tabs;
    uint64_t places; /* a hash of the tabs before each field */
} tab_layout;

static tab_layout tab_layout_of(const char *text, const bsv_scanner *line) {
    const char *start = line->at;
    while (start > text && start[-1] != '\n')
        start--;
    tab_layout layout = {0};
    for (const char *at = start; at < line->end || *at == '\t'; at++) {
        layout.tabs += *at == '\t';
        if (*at != '\t' && (at == start || at[-1] == '\t'))
            layout.places = layout.places * 31 + (uint64_t)layout.tabs;
    }
    return layout;
}

/* Several tabs may only align the numbers. A spreadsheet writes as many in each line. */
static bsv_code refuse_empty_cells(const char *text, bsv_scanner line, bsv_error *error) {
    if (!bsv_scanner_next_line(&line))
        return BSV_SUCCESS;
    const tab_layout first = tab_layout_of(text, &line);
    bsv_scanner shifted = {0};
    while (bsv_scanner_next_line(&line)) {
        const tab_layout own = tab_layout_of(text, &line);
        if (own.tabs != first.tabs)
            return BSV_SUCCESS;
        if (own.places != first.places && !shifted.at)
            shifted = line;
    }
    return shifted.at ? bsv_scanner_fail(&shifted, error,
                                         "its tabs leave other cells empty than those of the first "
                                         "row; write 0 in each")
                      : BSV_SUCCESS;
}

static bsv_code read_line(bsv_scanner *scanner, bsv_role role, int64_t *capacity, bsv_table *table,
                          bsv_error *error) {
    while (bsv_scanner_has_number(scanner)) {
        if (table->count == BSV_LARGEST_TABLE)
            return bsv_scanner_fail(scanner, error, "the file has more than 2^30 numbers");
        if (table->count == *capacity)
            BSV_TRY(bsv_table_reserve(table, *capacity = 2 * *capacity + 256, error));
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

static bsv_code parse_plain(const bsv_document *document, bsv_role role, bsv_decimal decimal,
                            bsv_table *table, bsv_error *error) {
    static const bsv_expectation expectations[] = {BSV_EXPECT_COLUMNS, BSV_EXPECT_EITHER,
                                                   BSV_EXPECT_LIST, BSV_EXPECT_COLUMNS};
    const bool is_list = role >= BSV_ROLE_VALUES;
    bsv_scanner scanner = bsv_scanner_start(document);
    BSV_TRY(bsv_scanner_skip_titles(&scanner, error));
    BSV_TRY(bsv_scanner_find_style(&scanner, decimal, expectations[role], error));
    if (!is_list) {
        BSV_TRY(refuse_numbered_columns(scanner, error));
        BSV_TRY(refuse_empty_cells(document->text, scanner, error));
    }
    for (int64_t capacity = 0, first_line = 0; bsv_scanner_next_line(&scanner); table->rows++) {
        BSV_TRY(refuse_row_label(&scanner, error));
        BSV_TRY(read_line(&scanner, role, &capacity, table, error));
        if (table->rows == 0) {
            table->columns = scanner.fields;
            first_line = scanner.line;
        } else if (!is_list && scanner.fields != table->columns) {
            return bsv_scanner_fail(
                &scanner, error, "it has %d number%s, and line %" PRId64 " has %" PRId64,
                scanner.fields, bsv_plural(scanner.fields), first_line, table->columns);
        }
    }
    return table->count > 0 ? BSV_SUCCESS : BSV_FAIL(error, BSV_INVALID, "it holds no numbers");
}

bsv_code bsv_table_parse(const bsv_document *document, bsv_role role, bsv_decimal decimal,
                         bsv_table *table, bsv_error *error) {
    *table = (bsv_table){0};
    /* Anywhere, or a banner below a title would be a comment, and the size line a row. */
    const char *banner = strcasestr(document->text, "%MatrixMarket");
    BSV_TRY(banner ? bsv_matrix_market_parse(document, decimal, table, error)
                   : parse_plain(document, role, decimal, table, error));
    if (role < BSV_ROLE_VALUES)
        return BSV_SUCCESS;
    if (banner && (table->is_sparse || bsv_min(table->rows, table->columns) > 1))
        return BSV_FAIL(error, BSV_INVALID,
                        "it is a Matrix Market matrix; expected a list, or give it as --a");
    table->rows = table->count;
    table->columns = 1;
    return BSV_SUCCESS;
}
