#include "text/triplets.h"

#include <inttypes.h>
#include <math.h>

#include "base/size.h"

typedef struct {
    int64_t least, most[2];
} index_range;

static bsv_code find_range(const bsv_read_table *read, index_range *range, bsv_error *error) {
    const bsv_table *table = read->table;
    bsv_scanner line = read->body;
    *range = (index_range){.least = BSV_LARGEST_TABLE};
    for (int64_t i = 0; i < table->rows && bsv_scanner_next_line(&line); i++)
        for (int axis = 0; axis < 2; axis++) {
            int64_t index = 0;
            BSV_TRY(bsv_scanner_integer(&line, axis ? "the column" : "the row", 0,
                                        BSV_LARGEST_TABLE - 1, &index, error));
            range->least = bsv_min(range->least, index);
            range->most[axis] = bsv_max(range->most[axis], index);
        }
    return BSV_SUCCESS;
}

/* Refuses a first line that may give the numbers of rows, columns and entries, as in Matrix
 * Market. */
static bsv_code refuse_size_line(const bsv_read_table *read, const index_range *range,
                                 bsv_error *error) {
    const bsv_table *table = read->table;
    const double complex *first = table->values;
    bsv_scanner line = read->body;
    if (read->options->skips_rows || first[0] != (double)range->most[0] ||
        first[1] != (double)range->most[1] || first[2] != (double)(table->rows - 1) ||
        !bsv_scanner_next_line(&line))
        return BSV_SUCCESS;
    return bsv_scanner_fail(&line, error,
                            "it may give the size and the count of the entries, or be one; give "
                            "--skip-rows %" PRId64 " to pass over it, or %" PRId64 " to keep it",
                            line.line, line.line - 1);
}

bsv_code bsv_triplets_convert(const bsv_read_table *read, bsv_table *sparse, bsv_error *error) {
    const bsv_table *table = read->table;
    const bool has_two_parts = table->columns == 4 && !table->is_complex;
    if (table->columns != 3 && !has_two_parts)
        return BSV_FAIL(error, BSV_INVALID,
                        "it has %" PRId64
                        " columns; --table triplets expects a row, a column and a "
                        "value in each line, or the value's real and imaginary part",
                        table->columns);
    index_range range;
    BSV_TRY(bsv_refuse_labelled_triplets(read, error));
    BSV_TRY(find_range(read, &range, error));
    BSV_TRY(refuse_size_line(read, &range, error));
    const int64_t base = range.least > 0, wanted = read->options->columns;
    bsv_heading declared = read->heading;
    if (declared.type_line == 0 && declared.rows == table->rows &&
        declared.columns == table->columns)
        declared = (bsv_heading){0}; /* that is the size of the list, and not of the matrix */
    *sparse = (bsv_table){bsv_max(range.most[0] + 1 - base, declared.rows),
                          bsv_max(range.most[1] + 1 - base, declared.columns),
                          .is_complex = table->is_complex || has_two_parts, .is_sparse = true};
    if (wanted > 0 && wanted < sparse->columns)
        return BSV_FAIL(error, BSV_INVALID, "it has %" PRId64 " columns, and --columns is %" PRId64,
                        sparse->columns, wanted);
    sparse->columns = bsv_max(sparse->columns, wanted);
    if (bsv_is_absurd_size(sparse, table->rows))
        return BSV_FAIL(error, BSV_INVALID,
                        "a size of %" PRId64 " x %" PRId64 " is absurd for %" PRId64 " entries",
                        sparse->rows, sparse->columns, table->rows);
    BSV_TRY(bsv_table_reserve(sparse, table->rows, error));
    for (; sparse->count < table->rows; sparse->count++) {
        const double complex *line = table->values + sparse->count * table->columns;
        sparse->places[sparse->count] =
            ((int64_t)creal(line[0]) - base) * sparse->columns + (int64_t)creal(line[1]) - base;
        sparse->values[sparse->count] =
            has_two_parts ? bsv_complex(creal(line[2]), creal(line[3])) : line[2];
    }
    return BSV_SUCCESS;
}
