/* Additions to Jansson. Like its own functions, they return NULL when memory runs out. */
#pragma once

#include <jansson.h>

#include "base/shape.h"

/* Any bytes, such as a file's name. */
json_t *bsv_json_text(const char *text);
json_t *bsv_json_shape(const bsv_shape *shape);

/* null for NaN and Inf, which JSON lacks. */
json_t *bsv_json_real(double value);

/* Both take over their arguments and return the container, or NULL, so that they can be chained. */
json_t *bsv_json_set(json_t *object, const char *key, json_t *value);
json_t *bsv_json_append(json_t *array, json_t *value);
