/* Additions to Jansson. Like its own functions, they return NULL when memory runs out. */
#pragma once

#include <jansson.h>

#include "io/layout.h"
#include "sparse/analysis.h"

/* Any bytes, such as a file's name. */
json_t *bsv_json_text(const char *text);
json_t *bsv_json_shape(const bsv_shape *shape);

/* null for NaN and Inf, which JSON lacks. */
json_t *bsv_json_real(double value);

/* Both take over their arguments and return the container, or NULL, so that they can be chained. */
json_t *bsv_json_set(json_t *object, const char *key, json_t *value);
json_t *bsv_json_append(json_t *array, json_t *value);

/* Each dataset's shape by its name, and the properties of a pattern. */
json_t *bsv_json_datasets(const bsv_layout *layout);
json_t *bsv_json_pattern(const bsv_analysis *analysis);

/* Reading back: "" and 0 for what is missing. */
const char *bsv_json_text_at(const json_t *object, const char *key);
int64_t bsv_json_integer_at(const json_t *object, const char *key);
bsv_shape bsv_json_to_shape(const json_t *array);
