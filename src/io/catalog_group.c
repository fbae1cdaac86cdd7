#include "io/catalog_group.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/lists.h"

static bsv_text number_text(const bsv_attribute *cell) {
    bsv_text text = {""};
    if (cell->name && cell->is_integer)
        bsv_append(text.text, sizeof text.text, "%" PRId64, cell->integer);
    else if (cell->name)
        bsv_append(text.text, sizeof text.text, "%.17g", cell->real);
    return text;
}

static bsv_list list_of(const bsv_attribute *column, int64_t rows) {
    bsv_list list = {BSV_LIST_OF_INTEGERS, rows, 1, NULL};
    for (const bsv_attribute *cell = column; cell < column + rows; cell++)
        if (cell->text)
            list.kind = BSV_LIST_OF_TEXTS;
        else if (!cell->is_integer && list.kind == BSV_LIST_OF_INTEGERS)
            list.kind = BSV_LIST_OF_REALS;
    for (const bsv_attribute *cell = column; list.kind == BSV_LIST_OF_TEXTS && cell < column + rows;
         cell++)
        list.width =
            bsv_max(list.width, (int64_t)strlen(cell->text ? cell->text : number_text(cell).text));
    list.values = calloc((size_t)rows + 1, (size_t)bsv_max(list.width, 8));
    for (int64_t i = 0; list.values && i < rows; i++) {
        const bsv_attribute *cell = &column[i];
        if (list.kind == BSV_LIST_OF_INTEGERS)
            ((int64_t *)list.values)[i] = cell->integer;
        else if (list.kind == BSV_LIST_OF_REALS)
            ((double *)list.values)[i] = cell->name ? cell->real : NAN;
        else
            strncpy((char *)list.values + i * list.width,
                    cell->text ? cell->text : number_text(cell).text, (size_t)list.width);
    }
    return list;
}

static bool write_column(hid_t group, const bsv_catalog *catalog, const char *name,
                         bool for_matlab) {
    bsv_attribute *column = NULL;
    bsv_error unused;
    if (bsv_catalog_column(catalog, name, &column, &unused))
        return false;
    const bsv_list list = list_of(column, catalog->rows);
    const bool is_written = list.values && bsv_list_write(group, name, &list, for_matlab);
    free(list.values);
    free(column);
    return is_written;
}

bool bsv_catalog_write(hid_t file, const bsv_catalog *catalog, bool for_matlab) {
    BSV_SCOPED const hid_t group =
        H5Gcreate2(file, "sources", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    bool is_written = group >= 0 && (!for_matlab || bsv_set_matlab_class(group, "struct"));
    for (bsv_cell cell = {0}; is_written && bsv_catalog_next(catalog, &cell);)
        is_written = bsv_hdf5_exists(group, cell.value.name) ||
                     write_column(group, catalog, cell.value.name, for_matlab);
    return is_written;
}

typedef struct {
    bsv_catalog *catalog;
    int64_t rows;
    bsv_error *error;
    bsv_code code;
} reading;

/* A user may have added other datasets to the group. */
static herr_t read_column(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    (void)link;
    reading *self = context;
    bsv_list list;
    const bool is_column =
        bsv_list_read(group, name, &list) && list.values && list.count == self->rows;
    for (int64_t i = 0; is_column && self->code == BSV_SUCCESS && i < list.count; i++) {
        const char *place = (const char *)list.values + i * list.width;
        bsv_attribute cell = {name, list.kind == BSV_LIST_OF_TEXTS ? place : NULL,
                              .is_integer = list.kind == BSV_LIST_OF_INTEGERS};
        if (!cell.text)
            memcpy(cell.is_integer ? (void *)&cell.integer : &cell.real, place, 8);
        self->code = bsv_catalog_put(self->catalog, i, &cell, self->error);
    }
    free(list.values);
    return self->code == BSV_SUCCESS ? 0 : 1;
}

bsv_code bsv_catalog_read(hid_t file, bsv_catalog *catalog, bsv_error *error) {
    if (!bsv_hdf5_exists(file, "sources/" BSV_LENGTH_COLUMN))
        return BSV_SUCCESS;
    bsv_list lengths;
    const bool is_read = bsv_list_read(file, "sources/" BSV_LENGTH_COLUMN, &lengths);
    free(lengths.values);
    reading self = {catalog, lengths.count, error, BSV_SUCCESS};
    if (!is_read || H5Literate_by_name(file, "sources", H5_INDEX_NAME, H5_ITER_INC, NULL,
                                       read_column, &self, H5P_DEFAULT) < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "its /sources is damaged");
    return self.code;
}
