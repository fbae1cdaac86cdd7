#include "text/table_ambiguity.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "text/characters.h"

#define IF_DENSE "if every number is an entry of the matrix, give --table dense"
enum { WIDEST_ENTRY_LIST = 6 }; /* columns: four indices, and a complex value */

typedef struct {
    int64_t tabs;
    uint64_t places; /* a hash of the tabs before each field */
} tab_layout;

static tab_layout tab_layout_of(const bsv_scanner *line) {
    tab_layout layout = {0};
    for (const char *at = line->start; at < line->end || *at == '\t'; at++) {
        layout.tabs += *at == '\t';
        if (*at != '\t' && at >= line->at && (at == line->at || at[-1] == '\t'))
            layout.places = layout.places * 31 + (uint64_t)layout.tabs;
    }
    return layout;
}

/* Runs of tabs may only align the numbers. They are taken to mark empty cells only if every line
 * has the same number of tabs, as a spreadsheet writes them. */
bsv_code bsv_refuse_odd_cells(bsv_scanner body, bsv_error *error) {
    if (!bsv_scanner_next_line(&body))
        return BSV_SUCCESS;
    const tab_layout first = tab_layout_of(&body);
    bsv_scanner shifted = {0};
    while (bsv_scanner_next_line(&body)) {
        const tab_layout own = tab_layout_of(&body);
        if (own.tabs != first.tabs)
            return BSV_SUCCESS;
        if (own.places != first.places && !shifted.at)
            shifted = body;
    }
    if (!shifted.at)
        return BSV_SUCCESS;
    return bsv_scanner_fail(&shifted, error,
                            "its tabs leave other cells empty than those of the first row; write 0 "
                            "in each");
}

/* R numbers the rows in quotes, and leaves the numbers bare. */
bsv_code bsv_refuse_row_label(const bsv_scanner *line, bsv_error *error) {
    const char *closing = *line->at == '"' ? line->at + 1 + bsv_digits_at(line->at + 1) : NULL;
    if (!closing || closing + 1 >= line->end || *closing != '"' ||
        memchr(closing + 1, '"', (size_t)(line->end - closing - 1)))
        return BSV_SUCCESS;
    return bsv_scanner_fail(
        line, error,
        "only its first field is in quotes, as a row label is; in R, write with row.names = FALSE");
}

/* How many numbers are written as bare integers, with no decimal mark and no exponent. Programs
 * write indices, labels and sizes that way, but seldom their values. */
typedef struct {
    bsv_scanner first_row;
    int64_t in_all, in_first_row, in_column[WIDEST_ENTRY_LIST];
} bare_integers;

static bare_integers count_bare_integers(bsv_scanner line) {
    bare_integers bare = {0};
    bsv_error unused; /* every number has been read once */
    for (bool is_first = true; bsv_scanner_next_line(&line); is_first = false) {
        if (is_first)
            bare.first_row = line;
        for (int column = 0; bsv_scanner_has_number(&line); column++) {
            const char *digits = line.at + (*line.at == '"');
            digits += bsv_minus_at(digits);
            const char *after = digits + bsv_digits_at(digits);
            const bool is_bare =
                after > digits && (after == line.end || bsv_blank_at(after) ||
                                   strchr(line.style.decimal_comma ? ";\"" : ",;\"", *after));
            double complex value = 0;
            if (bsv_scanner_number(&line, &value, &(bool){false}, &unused))
                return bare;
            bare.in_all += is_bare;
            bare.in_first_row += is_bare && is_first;
            if (column < WIDEST_ENTRY_LIST)
                bare.in_column[column] += is_bare;
        }
    }
    return bare;
}

static double entry(const bsv_table *table, int64_t row, int64_t column) {
    return creal(table->values[row * table->columns + column]);
}

/* Whether `count` numbers, `step` apart, are `from`, `from` + 1, … */
static bool counts_from(const bsv_table *table, int64_t count, int64_t step, int64_t from) {
    for (int64_t i = 0; i < count; i++)
        if (table->values[i * step] != (double)(from + i))
            return false;
    return true;
}

static bool is_symmetric(const bsv_table *table) {
    bool is_so = table->rows == table->columns;
    for (int64_t at = 0; is_so && at < table->count; at++)
        is_so = creal(table->values[at]) == entry(table, at % table->rows, at / table->rows);
    return is_so;
}

/* Whether the first row may number the columns, as pandas does with 0,1,2,… if they have no names.
 * A symmetric table is taken as a matrix. So is a 2×2 matrix, which would otherwise be left with
 * one row. More evidence is needed if the count starts at 1, or if spaces separate the numbers,
 * which pandas seldom writes. */
static bool may_number_columns(const bsv_read_table *read, const bare_integers *bare) {
    const bsv_table *table = read->table;
    const int64_t rows = table->rows, columns = table->columns;
    if (rows < 2 || columns < 2 || bare->in_first_row < columns || is_symmetric(table) ||
        (rows == 2 && columns == 2 && read->role == BSV_ROLE_MATRIX))
        return false;
    if (!counts_from(table, columns, 1, 0))
        return counts_from(table, columns, 1, 1) && rows != columns && bare->in_all == columns;
    const bsv_scanner *line = &bare->first_row;
    if (strcspn(line->at, ",;\t" BSV_LINE_ENDS) < (size_t)(line->end - line->at))
        return true;
    return rows == columns + 1 || (rows != columns && bare->in_all == columns);
}

/* Whether the first row may give the table's size, which in a table of two columns looks like any
 * other row. A 2×2 table is suspect only if it has a title and no other bare integers. */
static bool may_give_size(const bsv_read_table *read, const bare_integers *bare) {
    const bsv_table *table = read->table;
    if (table->columns != 2 || bare->in_first_row != 2 ||
        entry(table, 0, 0) != (double)(table->rows - 1) || entry(table, 0, 1) != 2)
        return false;
    return table->rows > 2 || (read->heading.has_title && bare->in_all == 2);
}

static bsv_code refuse_heading_row(const bsv_read_table *read, const bare_integers *bare,
                                   bsv_error *error) {
    const bool numbers_columns = may_number_columns(read, bare);
    if (read->options->skips_rows || !(numbers_columns || may_give_size(read, bare)))
        return BSV_SUCCESS;
    return bsv_scanner_fail(
        &bare->first_row, error,
        "it may %s or be a row; to pass over it give --skip-rows %" PRId64 ", or " IF_DENSE,
        numbers_columns ? "number the columns" : "give the table's size", bare->first_row.line);
}

static bool may_label_rows(const bsv_read_table *read, const bare_integers *bare) {
    const bsv_table *table = read->table;
    const int64_t rows = table->rows, columns = table->columns;
    if (read->heading.corner_is_empty)
        return true;
    if (rows < 2 || columns < 2 || bare->in_column[0] < rows ||
        !(counts_from(table, rows, columns, 0) || counts_from(table, rows, columns, 1)))
        return false;
    const bool stands_out = bare->in_all == rows, rest_is_square = columns == rows + 1;
    if (read->role == BSV_ROLE_RHS)
        return stands_out;
    if (stands_out && rows > 2 && table->values[0] == 0) /* as pandas counts, in any shape */
        return true;
    return (rest_is_square && (stands_out || read->heading.has_title)) ||
           (rows != columns && stands_out && read->heading.last_title_fields == columns - 1);
}

typedef struct {
    double row, column;
} place;

static int compare_places(const void *left, const void *right) {
    const place *a = left, *b = right;
    if (a->row != b->row)
        return a->row < b->row ? -1 : 1;
    return (a->column > b->column) - (a->column < b->column);
}

static place place_of(const bsv_table *table, int64_t row, bool transposed) {
    return (place){entry(table, row, transposed), entry(table, row, !transposed)};
}

static bool is_sorted(const bsv_table *table, bool by_columns) {
    for (int64_t i = 1; i < table->rows; i++) {
        const place before = place_of(table, i - 1, by_columns),
                    own = place_of(table, i, by_columns);
        if (compare_places(&before, &own) >= 0)
            return false;
    }
    return true;
}

/* Sets `*is_so` to whether the first two columns hold many different pairs. A list of entries does,
 * even though entries that are to be summed may share a place. */
static bsv_code has_varied_places(const bsv_table *table, bool *is_so, bsv_error *error) {
    place *places = calloc((size_t)table->rows, sizeof *places);
    if (!places)
        return BSV_OUT_OF_MEMORY(error);
    for (int64_t i = 0; i < table->rows; i++)
        places[i] = place_of(table, i, false);
    qsort(places, (size_t)table->rows, sizeof *places, compare_places);
    int64_t different = 1;
    for (int64_t i = 1; i < table->rows; i++)
        different += compare_places(&places[i - 1], &places[i]) != 0;
    free(places);
    *is_so = different >= 4 && different * 8 >= table->rows;
    return BSV_SUCCESS;
}

/* Whether the table has two or more columns of bare integers, followed by one or two columns whose
 * numbers are mostly not bare integers. */
static bool is_written_as_entries(const bsv_table *table, const bare_integers *bare) {
    int indices = 0;
    while (indices < table->columns && bare->in_column[indices] == table->rows)
        indices++;
    bool is_so = indices >= 2 && (table->columns == indices + 1 || table->columns == indices + 2);
    is_so &= table->rows > table->columns || indices % 2 == 0;
    for (int column = indices; is_so && column < table->columns; column++)
        is_so = 2 * bare->in_column[column] < table->rows &&
                (table->rows > table->columns || bare->in_column[column] == 0);
    return is_so;
}

/* Sets `*is_so` to whether the first two columns could be the row and column indices of a sparse
 * matrix that the table lists. */
static bsv_code may_list_entries(const bsv_table *table, const bare_integers *bare, bool *is_so,
                                 bsv_error *error) {
    *is_so = false;
    if (table->columns < 3 || table->columns > WIDEST_ENTRY_LIST || table->rows < 2)
        return BSV_SUCCESS;
    double least[2] = {INFINITY, INFINITY}, most[2] = {0, 0};
    for (int64_t i = 0; i < 2 * table->rows; i++) {
        const double complex index = table->values[i / 2 * table->columns + i % 2];
        if (!(creal(index) >= 0) || index != floor(creal(index)))
            return BSV_SUCCESS;
        least[i % 2] = fmin(least[i % 2], creal(index));
        most[i % 2] = fmax(most[i % 2], creal(index));
    }
    const bool is_tall = table->rows > table->columns;
    const bool is_filled = fmax(most[0], most[1]) <= 2 * (double)table->rows;
    if (least[0] == most[0] && table->rows > 2 && table->columns <= 4)
        return BSV_SUCCESS; /* a fit's constant column, or else a matrix of one row */
    if (is_written_as_entries(table, bare)) {
        *is_so = is_tall || is_filled || table->columns > 4;
        return BSV_SUCCESS;
    }
    if (table->columns > 4 || !is_filled || least[0] == most[0] || least[1] == most[1])
        return BSV_SUCCESS;
    if (is_tall)
        return has_varied_places(table, is_so, error);
    /* A small table is a matrix, unless it lists in order the entries of a square one. */
    *is_so = least[0] == least[1] && least[0] <= 1 && most[0] == most[1] &&
             most[0] - least[0] < (double)table->rows && !is_symmetric(table) &&
             (is_sorted(table, false) || is_sorted(table, true));
    return BSV_SUCCESS;
}

static bsv_code refuse_other_declaration(const bsv_read_table *read, bsv_error *error) {
    const bsv_heading *heading = &read->heading;
    const bsv_table *table = read->table;
    if (heading->type_line > 0)
        return BSV_FAIL(
            error, BSV_INVALID,
            "line %" PRId64 ": it declares a sparse or other special type, whose lines "
            "are not the rows of the matrix; save it in full, or if each line is a row, "
            "a column and a value, give --table triplets; " IF_DENSE,
            heading->type_line);
    if (heading->rows == 0 || heading->columns == 0 ||
        (heading->rows == table->rows && heading->columns == table->columns))
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID,
                    "its comments declare %" PRId64 " x %" PRId64 ", and it has %" PRId64
                    " x %" PRId64 " numbers; " IF_DENSE,
                    heading->rows, heading->columns, table->rows, table->columns);
}

bsv_code bsv_refuse_other_meanings(const bsv_read_table *read, bsv_error *error) {
    BSV_TRY(refuse_other_declaration(read, error));
    if (bsv_role_is_list(read->role))
        return BSV_SUCCESS;
    const bare_integers bare = count_bare_integers(read->body);
    BSV_TRY(refuse_heading_row(read, &bare, error));
    if (read->role == BSV_ROLE_POINTS)
        return BSV_SUCCESS;
    if (may_label_rows(read, &bare))
        return bsv_scanner_fail(&bare.first_row, error,
                                "its first column may be row labels; save it without them (in "
                                "pandas, index=False), or " IF_DENSE);
    bool lists_entries = false;
    if (read->role == BSV_ROLE_MATRIX)
        BSV_TRY(may_list_entries(read->table, &bare, &lists_entries, error));
    if (!lists_entries)
        return BSV_SUCCESS;
    return bsv_scanner_fail(
        &bare.first_row, error,
        "its first columns may be the indices of a sparse matrix; %s; " IF_DENSE,
        read->table->columns > 4
            ? "convert a list by nodes and degrees of freedom to a row, a "
              "column and a value in each line, for --table triplets"
            : "if each line is a row, a column and a value, give --table triplets");
}

/* Whether the first column of triplets may be row labels. With labels, real triplets have four
 * columns, and so look like complex ones. */
static bool may_label_triplets(const bsv_read_table *read, const bare_integers *bare) {
    const bsv_table *table = read->table;
    bool is_diagonal = true;
    for (int64_t i = 0; table->columns == 4 && i < table->rows; i++)
        is_diagonal &= entry(table, i, 0) == entry(table, i, 1) && entry(table, i, 2) != (double)i;
    return read->heading.corner_is_empty ||
           (table->columns == 4 && table->rows > 1 && !is_diagonal &&
            bare->in_column[2] == table->rows && counts_from(table, table->rows, 4, 0));
}

bsv_code bsv_refuse_labelled_triplets(const bsv_read_table *read, bsv_error *error) {
    const bare_integers bare = count_bare_integers(read->body);
    const int64_t columns = read->table->columns, line = bare.first_row.line;
    if (may_label_triplets(read, &bare))
        return bsv_scanner_fail(&bare.first_row, error,
                                "its first column may be row labels; save it without them (in "
                                "pandas, index=False), or as Matrix Market");
    if (read->options->skips_rows || bare.in_first_row < columns ||
        !counts_from(read->table, columns, 1, 0))
        return BSV_SUCCESS;
    return bsv_scanner_fail(&bare.first_row, error,
                            "it may number the columns or be an entry; give --skip-rows %" PRId64
                            " to pass over it, or %" PRId64 " to keep it",
                            line, line - 1);
}
