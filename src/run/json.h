/* Additions to the JSON library Jansson. Like Jansson's own functions, those that make a value
 * return a new reference, or NULL if memory runs out. */
#pragma once

#include <jansson.h>

#include "io/record.h"
#include "sparse/analysis.h"

/* Returns a string for `text`, which need not be valid UTF-8, as a file's name may not be. */
json_t *bsv_json_text(const char *text);

/* Returns an array of the dimensions of `shape`. */
json_t *bsv_json_shape(const bsv_shape *shape);

/* Returns a number, or JSON's null for NaN and Inf, which JSON cannot express. */
json_t *bsv_json_real(double value);

/* Returns the number of a result of bsv_json_real, or NaN if it has none. */
double bsv_json_to_real(const json_t *value);

/* Sets `key` to `value`, and returns `object`. It takes over both references, and on failure frees
 * both and returns NULL. Either may be NULL, so a chain of calls needs only one check at its
 * end. */
json_t *bsv_json_set(json_t *object, const char *key, json_t *value);

/* Appends `value`, and returns `array`. It treats references and failures as bsv_json_set does. */
json_t *bsv_json_append(json_t *array, json_t *value);

/* Returns an object that maps the name of each dataset to its shape. */
json_t *bsv_json_datasets(const bsv_layout *layout);

/* Returns an object with a sparse pattern's number of entries, index base, structural rank and
 * number of entries in the factors. */
json_t *bsv_json_pattern(const bsv_analysis *analysis, bool is_supernodal);

/* Returns the string at `key`, which `object` still owns, or "" if there is none. */
const char *bsv_json_text_at(const json_t *object, const char *key);

/* Returns the integer at `key`, or 0 if there is none. */
int64_t bsv_json_integer_at(const json_t *object, const char *key);

/* Returns the shape whose dimensions `array` lists. A missing array gives a shape of rank 0. */
bsv_shape bsv_json_to_shape(const json_t *array);

/* Returns a list of the name, the type and the shape of one item, of each dataset. */
json_t *bsv_json_results(const bsv_layout *layout);

/* Returns the value of an attribute. */
json_t *bsv_json_attribute(const bsv_attribute *attribute);

/* Returns an object with the cells of a catalog of one row. */
json_t *bsv_json_row(const bsv_catalog *catalog);

/* Returns what the attribute `name` holds as JSON, or NULL if it is missing or is no JSON. */
json_t *bsv_json_recorded(const bsv_record *record, const char *name);

/* Releases `value`, and returns its text, which the caller frees. That is NULL if `value` is. */
char *bsv_json_dump(json_t *value);
