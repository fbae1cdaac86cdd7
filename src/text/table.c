#include "text/table.h"

#include <stdlib.h>

#include "base/size.h"
#include "base/text.h"

enum { LARGEST_BARE_SIZE = 1 << 24, MOST_ROWS_AN_ENTRY = 64 };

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

bool bsv_is_absurd_size(const bsv_table *table, int64_t entries) {
    return bsv_max(table->rows, table->columns) >
           bsv_max(LARGEST_BARE_SIZE, MOST_ROWS_AN_ENTRY * entries);
}
