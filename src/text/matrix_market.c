#include "text/matrix_market.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"
#include "base/text.h"

typedef enum { REAL, DOUBLE, INTEGER, UNSIGNED, COMPLEX, PATTERN } field;
typedef enum { GENERAL, SYMMETRIC, SKEW, HERMITIAN } symmetry;

typedef struct {
    bsv_scanner scanner;
    bsv_table *table;
    field field;
    symmetry symmetry;
    int64_t entries;
    bool has_side[2]; /* whether entries were seen below, and above, the diagonal */
} reader;

static bsv_code choose(const bsv_scanner *scanner, const char *word, const char *const *names,
                       unsigned *choice, bsv_error *error) {
    char known[128] = "";
    for (*choice = 0; names[*choice]; ++*choice) {
        if (strcasecmp(word, names[*choice]) == 0)
            return BSV_SUCCESS;
        bsv_append(known, sizeof known, "%s%s", *choice ? ", " : "", names[*choice]);
    }
    return bsv_scanner_fail(scanner, error, "the banner has '%s'; expected one of: %s", word,
                            known);
}

const char *bsv_matrix_market_banner(const bsv_document *document) {
    static const char word[] = "MatrixMarket";
    for (const char *at = document->text; (at = strcasestr(at, word)); at++) {
        const char *object = at + strlen(word) + strspn(at + strlen(word), " \t");
        const char *format = strncasecmp(object, "matrix", 6) == 0 ? object + 6 : "";
        format += strspn(format, " \t");
        if ((at > document->text && at[-1] == '%') || !strncasecmp(format, "coordinate", 10) ||
            !strncasecmp(format, "array", 5))
            return at;
    }
    return NULL;
}

static bsv_code read_banner(reader *self, const char *banner, bsv_error *error) {
    bsv_scanner *scanner = &self->scanner;
    while (scanner->next <= banner)
        bsv_scanner_step(scanner);
    char line[256] = "", words[4][32] = {""};
    snprintf(line, sizeof line, "%.*s", (int)bsv_min(scanner->stop - banner, sizeof line), banner);
    if (sscanf(line, "%*s %31s %31s %31s %31s", words[0], words[1], words[2], words[3]) != 4)
        return bsv_scanner_fail(scanner, error,
                                "the banner is incomplete; expected, say, %%%%MatrixMarket matrix "
                                "coordinate real general");
    unsigned object = 0, format = 0;
    BSV_TRY(choose(scanner, words[0], (const char *[]){"matrix", NULL}, &object, error));
    BSV_TRY(
        choose(scanner, words[1], (const char *[]){"array", "coordinate", NULL}, &format, error));
    BSV_TRY(choose(scanner, words[2],
                   (const char *[]){"real", "double", "integer", "unsigned-integer", "complex",
                                    format ? "pattern" : NULL, NULL},
                   &self->field, error));
    BSV_TRY(choose(scanner, words[3],
                   (const char *[]){"general", "symmetric", "skew-symmetric", "hermitian", NULL},
                   &self->symmetry, error));
    self->table->is_sparse = format;
    self->table->is_complex = self->field == COMPLEX;
    return BSV_SUCCESS;
}

static bsv_code read_size(reader *self, bsv_error *error) {
    bsv_scanner *scanner = &self->scanner;
    bsv_table *table = self->table;
    if (!bsv_scanner_next_line(scanner))
        return bsv_scanner_fail(scanner, error, "the file ends before its size");
    BSV_TRY(
        bsv_scanner_integer(scanner, "the row count", 1, BSV_LARGEST_TABLE, &table->rows, error));
    BSV_TRY(bsv_scanner_integer(scanner, "the column count", 1, BSV_LARGEST_TABLE, &table->columns,
                                error));
    const int64_t m = table->rows, n = table->columns;
    self->entries =
        self->symmetry == GENERAL ? m * n : m * (self->symmetry == SKEW ? m - 1 : m + 1) / 2;
    if (table->is_sparse)
        BSV_TRY(bsv_scanner_integer(scanner, "the entry count", 0, BSV_LARGEST_TABLE / 2,
                                    &self->entries, error));
    BSV_TRY(bsv_scanner_end_line(scanner, error));
    if (self->symmetry != GENERAL && m != n)
        return bsv_scanner_fail(
            scanner, error,
            "a matrix with a symmetry must be square, and this is %" PRId64 " x %" PRId64, m, n);
    bsv_scanner rest = *scanner;
    const int64_t lines = bsv_scanner_count_lines(&rest);
    if (lines != self->entries)
        return bsv_scanner_fail(scanner, error,
                                "its size calls for %" PRId64 " entries, and the file has %" PRId64,
                                self->entries, lines);
    if (bsv_is_absurd_size(table, self->entries))
        return bsv_scanner_fail(
            scanner, error, "a size of %" PRId64 " x %" PRId64 " is absurd for %" PRId64 " entries",
            m, n, self->entries);
    return BSV_SUCCESS;
}

static bsv_code read_value(reader *self, double complex *value, bsv_error *error) {
    double parts[2] = {1, 0};
    if (self->field != PATTERN)
        BSV_TRY(bsv_scanner_real(&self->scanner, "the value", &parts[0], error));
    if (self->field == COMPLEX)
        BSV_TRY(bsv_scanner_real(&self->scanner, "the imaginary part", &parts[1], error));
    *value = bsv_complex(parts[0], parts[1]);
    return bsv_scanner_end_line(&self->scanner, error);
}

static void put(bsv_table *table, int64_t i, int64_t j, double complex value) {
    const int64_t place = i * table->columns + j;
    if (table->is_sparse)
        table->places[table->count] = place;
    table->values[table->is_sparse ? table->count++ : place] = value;
}

static bsv_code read_entry(reader *self, int64_t i, int64_t j, bsv_error *error) {
    bsv_scanner *scanner = &self->scanner;
    bsv_scanner_next_line(scanner);
    if (self->table->is_sparse) {
        BSV_TRY(bsv_scanner_integer(scanner, "the row", 1, self->table->rows, &i, error));
        BSV_TRY(bsv_scanner_integer(scanner, "the column", 1, self->table->columns, &j, error));
        i--;
        j--;
    }
    double complex value = 0;
    BSV_TRY(read_value(self, &value, error));
    put(self->table, i, j, value);
    if (self->symmetry == SKEW && i == j && value != 0)
        return bsv_scanner_fail(scanner, error,
                                "a skew-symmetric matrix has no entry on its diagonal");
    if (self->symmetry == GENERAL || i == j)
        return BSV_SUCCESS;
    self->has_side[i < j] = true;
    if (self->has_side[i > j])
        return bsv_scanner_fail(scanner, error,
                                "there are entries in both triangles, and the banner says that one "
                                "stands for both; if all are listed, make it general");
    double complex mirrored = value;
    if (self->symmetry == SKEW)
        mirrored = -value;
    else if (self->symmetry == HERMITIAN)
        mirrored = conj(value);
    put(self->table, j, i, mirrored);
    return BSV_SUCCESS;
}

bsv_code bsv_matrix_market_parse(const bsv_document *document, const char *banner,
                                 bsv_decimal decimal, bsv_table *table, bsv_error *error) {
    reader self = {bsv_scanner_start(document), .table = table};
    BSV_TRY(read_banner(&self, banner, error));
    BSV_TRY(bsv_settle_separators(&self.scanner, decimal, BSV_EXPECT_LIST, error));
    BSV_TRY(read_size(&self, error));
    if (table->is_sparse) {
        BSV_TRY(bsv_table_reserve(table, self.entries * (self.symmetry == GENERAL ? 1 : 2), error));
        for (int64_t entry = 0; entry < self.entries; entry++)
            BSV_TRY(read_entry(&self, 0, 0, error));
        return BSV_SUCCESS;
    }
    table->count = table->rows * table->columns;
    BSV_TRY(bsv_table_reserve(table, table->count, error));
    memset(table->values, 0, (size_t)table->count * sizeof *table->values);
    for (int64_t j = 0; j < table->columns; j++)
        for (int64_t i = self.symmetry == GENERAL ? 0 : j + (self.symmetry == SKEW);
             i < table->rows; i++)
            BSV_TRY(read_entry(&self, i, j, error));
    return BSV_SUCCESS;
}
