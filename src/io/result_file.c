#include "io/result_file.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "io/array.h"
#include "io/catalog_group.h"
#include "io/convert.h"
#include "io/hdf5_file.h"
#include "io/lists.h"
#include "io/result_list.h"
#include "io/writer_marks.h"

struct bsv_result_file {
    const char *name;
    bsv_resolver resolver;
    bsv_record record;
    bsv_shape batch;
    bsv_result_list list;
    bool is_for_matlab;
    const bsv_redone *redone;
    const bool *is_shown;
    int count;
    bsv_result_dataset datasets[BSV_MAX_DATASETS];
    const bsv_listed_result *listed[BSV_MAX_DATASETS];
    bsv_array arrays[BSV_MAX_DATASETS];
};

bool bsv_is_result_file(const char *name) {
    bsv_error ignored;
    BSV_SCOPED const hid_t file = bsv_open_hdf5(name, &ignored);
    return file >= 0 && bsv_is_in_output(file);
}

static bsv_code add_dataset(bsv_result_file *self, bsv_file *file, const bsv_listed_result *listed,
                            bsv_error *error) {
    const char *name = listed->name;
    bsv_array *array = &self->arrays[self->count];
    self->listed[self->count] = listed;
    bsv_result_dataset *dataset = &self->datasets[self->count++];
    BSV_SCOPED_OBJECT bsv_object opened;
    if (bsv_object_open(&self->resolver.files, file, name, &opened, error))
        return bsv_error_prefix(error, "it is missing or damaged");
    const bool for_matlab = H5Aexists(opened.id, "MATLAB_class") > 0;
    BSV_TRY(bsv_array_open(array, &self->resolver, &opened, error));
    bsv_shape shape = array->shape;
    if (self->count == 1) {
        self->is_for_matlab = for_matlab;
        /* /status gives the batch's shape. A MATLAB file pads it to two axes, so there the
         * attribute batch_rank says how many are the batch's. */
        int64_t batch_rank = shape.rank;
        if (for_matlab)
            batch_rank = (int64_t)bsv_record_number(&self->record, "batch_rank");
        self->batch = bsv_shape_trailing(&shape, (int)bsv_clamp(batch_rank, 0, shape.rank));
    }
    /* MATLAB's files put axes of length 1 before a dataset that would have fewer than two. */
    const bsv_shape batch = listed->is_shared ? (bsv_shape){0} : self->batch;
    const bool is_padded = for_matlab && shape.rank == 2 && listed->item_rank >= 0 &&
                           batch.rank + listed->item_rank < 2;
    const int item_rank = is_padded ? listed->item_rank : shape.rank - batch.rank;
    const bool options_say = bsv_options_say_column(bsv_record_text(&self->record, "options"));
    *dataset =
        (bsv_result_dataset){name,
                             array->type,
                             listed->is_integer,
                             shape,
                             bsv_shape_trailing(&shape, (int)bsv_clamp(item_rank, 0, shape.rank)),
                             for_matlab || options_say,
                             listed->is_shared};
    if (item_rank < 0 || item_rank > 3 || (dataset->is_integer && array->type != BSV_FLOAT64) ||
        bsv_shape_count(&shape) !=
            bsv_mul(bsv_shape_count(&batch), bsv_shape_count(&dataset->item)))
        return BSV_FAIL(error, BSV_INVALID, "its shape %s or its type does not go with /status",
                        bsv_shape_text(&shape).text);
    return BSV_SUCCESS;
}

bsv_code bsv_result_file_open(const char *name, bsv_result_file **file, bsv_error *error) {
    bsv_result_file *self = *file = calloc(1, sizeof *self);
    if (!self)
        return BSV_OUT_OF_MEMORY(error);
    self->name = name;
    self->resolver.files.may_change = true;
    bsv_file *stamped = NULL;
    BSV_TRY(bsv_files_add(&self->resolver.files, name, &stamped, error));
    BSV_SCOPED const hid_t opened = bsv_open_hdf5(name, error);
    if (opened < 0)
        return error->code;
    if (bsv_record_read(name, &self->record, error) ||
        bsv_record_check_format(&self->record, error) ||
        bsv_result_list_read(&self->record, &self->list, error))
        return bsv_error_prefix(error, "%s", name);
    for (int i = 0; i < self->list.count; i++) {
        const bsv_listed_result *listed = &self->list.results[i];
        if ((i == 0 || bsv_hdf5_exists(opened, listed->name)) &&
            add_dataset(self, stamped, listed, error))
            return bsv_error_prefix(error, "%s: /%s", name, listed->name);
    }
    return BSV_SUCCESS;
}

void bsv_result_file_close(bsv_result_file *file) {
    if (!file)
        return;
    for (int i = 0; i < file->count; i++)
        bsv_array_close(&file->arrays[i]);
    bsv_files_free(&file->resolver.files);
    bsv_record_free(&file->record);
    free(file);
}

const bsv_record *bsv_result_file_record(const bsv_result_file *file) {
    return &file->record;
}

const bsv_shape *bsv_result_file_batch(const bsv_result_file *file) {
    return &file->batch;
}

bsv_code bsv_result_file_catalog(const bsv_result_file *file, bsv_catalog *catalog,
                                 bsv_error *error) {
    BSV_SCOPED const hid_t opened = bsv_open_hdf5(file->name, error);
    if (opened < 0)
        return error->code;
    return bsv_catalog_read(opened, catalog, error) ? bsv_error_prefix(error, "%s", file->name)
                                                    : BSV_SUCCESS;
}

bsv_layout bsv_result_file_layout(const bsv_result_file *file, bool for_matlab) {
    const bool by_columns =
        for_matlab || bsv_options_say_column(bsv_record_text(&file->record, "options"));
    bsv_layout layout = {.batch = file->batch, .for_matlab = for_matlab};
    for (int i = 1; i < file->count; i++) {
        const bsv_result_dataset *each = &file->datasets[i];
        bsv_content content = file->listed[i]->is_int64 ? BSV_COUNTS : BSV_INTEGERS;
        if (!each->is_integer)
            content = BSV_NUMBERS;
        layout.datasets[layout.dataset_count++] = (bsv_dataset){
            each->name, content, each->is_shared, each->type,
            .item = each->by_columns == by_columns ? each->item : bsv_shape_reversed(&each->item)};
    }
    layout.datasets[layout.dataset_count++] = (bsv_dataset){"status", .content = BSV_STATUSES};
    return layout;
}

bsv_code bsv_result_file_check_unchanged(const bsv_result_file *file, bsv_error *error) {
    bsv_file stamped = *bsv_files_find(&file->resolver.files, file->name);
    stamped.may_change = false;
    return bsv_file_check_name(&stamped, error);
}

bool bsv_result_file_is_for_matlab(const bsv_result_file *file) {
    return file->is_for_matlab;
}

const char *bsv_result_file_name(const bsv_result_file *file) {
    return file->name;
}

bsv_code bsv_result_file_redone(const bsv_result_file *file, bsv_redone *redone, bsv_error *error) {
    *redone = (bsv_redone){0};
    BSV_SCOPED const hid_t opened = bsv_open_hdf5(file->name, error);
    if (opened < 0)
        return error->code;
    if (!bsv_hdf5_exists(opened, "redone_by"))
        return BSV_SUCCESS;
    bsv_list items = {0}, runs = {0};
    bool is_whole = bsv_list_read(opened, "redone", &items) &&
                    bsv_list_read(opened, "redone_by", &runs) && items.count == runs.count &&
                    items.kind == BSV_LIST_OF_INTEGERS && runs.kind == BSV_LIST_OF_INTEGERS;
    *redone = (bsv_redone){items.count, items.count, items.values, runs.values};
    json_t *listed = json_loads(bsv_record_text(&file->record, "runs"), 0, NULL);
    for (int64_t i = 0; is_whole && i < redone->count; i++)
        is_whole = redone->items[i] > (i > 0 ? redone->items[i - 1] : -1) &&
                   redone->items[i] < bsv_shape_count(&file->batch) && redone->runs[i] > 0 &&
                   redone->runs[i] < (int64_t)json_array_size(listed);
    json_decref(listed);
    return is_whole ? BSV_SUCCESS
                    : BSV_FAIL(error, BSV_INVALID, "%s: /redone is damaged", file->name);
}

void bsv_result_file_show_only(bsv_result_file *file, const bsv_redone *redone,
                               const bool *is_shown) {
    file->redone = redone;
    file->is_shown = is_shown;
}

static void hide_others(const bsv_result_file *file, int64_t first, int64_t count,
                        uint8_t *status) {
    const bsv_redone *redone = file->redone;
    for (int64_t i = 0, next = bsv_redone_before(redone, first); i < count; i++) {
        const bool is_listed = next < redone->count && redone->items[next] == first + i;
        if (!file->is_shown[is_listed ? redone->runs[next++] : 0])
            status[i] = BSV_PENDING;
    }
}

const bsv_result_dataset *bsv_result_file_dataset(const bsv_result_file *file, int index) {
    return index < file->count ? &file->datasets[index] : NULL;
}

const bsv_result_dataset *bsv_result_file_find(const bsv_result_file *file, const char *name) {
    for (int i = 0; i < file->count; i++)
        if (strcmp(file->datasets[i].name, name) == 0)
            return &file->datasets[i];
    return NULL;
}

bsv_code bsv_result_file_read(const bsv_result_file *file, const bsv_result_dataset *dataset,
                              int64_t first, int64_t count, bsv_type type, bool by_columns,
                              void *items, bsv_error *error) {
    const int64_t elements = bsv_shape_count(&dataset->item), size = bsv_type_size(type);
    if (bsv_type_is_complex(dataset->type) && !bsv_type_is_complex(type))
        return BSV_FAIL(error, BSV_INVALID, "%s: /%s is complex; expected real numbers", file->name,
                        dataset->name);
    void *stored = NULL;
    bsv_code code =
        bsv_allocate(bsv_mul(bsv_mul(count, elements), bsv_max(size, bsv_type_size(dataset->type))),
                     &stored, error);
    if (code == BSV_SUCCESS && bsv_array_read(&file->arrays[dataset - file->datasets],
                                              first * elements, count * elements, stored, error))
        code = bsv_error_prefix(error, "%s: /%s", file->name, dataset->name);
    if (code == BSV_SUCCESS)
        bsv_convert(dataset->type, stored, type, items, count, elements);
    if (code == BSV_SUCCESS && dataset->item.rank >= 2 && dataset->by_columns != by_columns)
        bsv_reverse_axes(items, count, &dataset->item, size, stored);
    free(stored);
    return code;
}

bsv_code bsv_result_file_statuses(const bsv_result_file *file, int64_t first, int64_t count,
                                  uint8_t *status, bsv_error *error) {
    enum { STRETCH = 8192 };
    double numbers[STRETCH];
    for (int64_t done = 0; done < count; done += STRETCH) {
        const int64_t taken = bsv_min(STRETCH, count - done);
        if (bsv_array_read(&file->arrays[0], first + done, taken, numbers, error))
            return bsv_error_prefix(error, "%s: /status", file->name);
        for (int64_t i = 0; i < taken; i++) {
            if (isnan(numbers[i])) /* never written, which is what pending means */
                numbers[i] = BSV_PENDING;
            if (numbers[i] != BSV_PENDING &&
                !(numbers[i] >= 0 && numbers[i] < BSV_FINAL_STATUS_COUNT))
                return BSV_FAIL(error, BSV_INVALID, "%s: /status holds %g, which is no status",
                                file->name, numbers[i]);
            status[done + i] = (uint8_t)numbers[i];
        }
    }
    if (file->redone)
        hide_others(file, first, count, status);
    return BSV_SUCCESS;
}
