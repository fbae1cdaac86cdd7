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
