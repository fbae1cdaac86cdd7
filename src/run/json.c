#include "run/json.h"

#include <math.h>
#include <stdlib.h>

json_t *bsv_json_text(const char *text) {
    char *valid = bsv_valid_utf8(text);
    json_t *string = json_string(valid);
    free(valid);
    return string;
}

json_t *bsv_json_shape(const bsv_shape *shape) {
    json_t *dims = json_array();
    for (int axis = 0; axis < shape->rank; axis++)
        dims = bsv_json_append(dims, json_integer(shape->dims[axis]));
    return dims;
}

json_t *bsv_json_real(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *kept_if_added(json_t *container, int failure) {
    if (failure)
        json_decref(container);
    return failure ? NULL : container;
}

json_t *bsv_json_set(json_t *object, const char *key, json_t *value) {
    return kept_if_added(object, json_object_set_new(object, key, value));
}

json_t *bsv_json_append(json_t *array, json_t *value) {
    return kept_if_added(array, json_array_append_new(array, value));
}

json_t *bsv_json_datasets(const bsv_layout *layout) {
    json_t *datasets = json_object();
    for (int i = 0; i < layout->dataset_count; i++) {
        const bsv_shape shape = bsv_dataset_shape(layout, &layout->datasets[i]);
        datasets = bsv_json_set(datasets, layout->datasets[i].name, bsv_json_shape(&shape));
    }
    return datasets;
}

json_t *bsv_json_pattern(const bsv_analysis *analysis, bool is_supernodal) {
    return json_pack("{s:i, s:i, s:i, s:I}", "entries", analysis->pattern->count, "base",
                     analysis->pattern->base, "structural_rank", analysis->structural_rank,
                     "factor_entries", (json_int_t)bsv_factor_entries(analysis, is_supernodal));
}

const char *bsv_json_text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

int64_t bsv_json_integer_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

bsv_shape bsv_json_to_shape(const json_t *array) {
    bsv_shape shape = {0};
    for (; shape.rank < BSV_MAX_RANK && (size_t)shape.rank < json_array_size(array); shape.rank++)
        shape.dims[shape.rank] = json_integer_value(json_array_get(array, (size_t)shape.rank));
    return shape;
}

json_t *bsv_json_results(const bsv_layout *layout) {
    json_t *all = json_array();
    for (int i = 0; i < layout->dataset_count; i++) {
        const bsv_dataset *dataset = &layout->datasets[i];
        all = bsv_json_append(all, json_pack("{s:s, s:s, s:o, s:o*}", "name", dataset->name, "type",
                                             bsv_dataset_type_name(dataset), "item_shape",
                                             bsv_json_shape(&dataset->item), "shared",
                                             dataset->is_shared ? json_true() : NULL));
    }
    return all;
}

json_t *bsv_json_attribute(const bsv_attribute *attribute) {
    if (attribute->text)
        return bsv_json_text(attribute->text);
    return attribute->is_integer ? json_integer(attribute->integer)
                                 : bsv_json_real(attribute->real);
}

json_t *bsv_json_row(const bsv_catalog *catalog) {
    json_t *row = json_object();
    for (bsv_cell cell = {0}; bsv_catalog_next(catalog, &cell);) {
        char *name = bsv_valid_utf8(cell.value.name);
        row = bsv_json_set(row, name, bsv_json_attribute(&cell.value));
        free(name);
    }
    return row;
}

json_t *bsv_json_recorded(const bsv_record *record, const char *name) {
    return json_loads(bsv_record_text(record, name), 0, NULL);
}

char *bsv_json_dump(json_t *value) {
    char *text = json_dumps(value, JSON_SORT_KEYS);
    json_decref(value);
    return text;
}

double bsv_json_to_real(const json_t *value) {
    return json_is_number(value) ? json_number_value(value) : NAN;
}
