/* Reads a YAML file of `key: value` lines. Values stay text, and a list is joined with commas. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum { BSV_MAX_CONFIG_KEYS = 64 };

/* One key and its value. */
typedef struct {
    char *key, *value; /* '_' in a key is read as '-' */
    size_t line;       /* in the file, counted from 1 */
} bsv_config_entry;

/* The entries of a file, in their order. */
typedef struct {
    int count;
    bsv_config_entry entries[BSV_MAX_CONFIG_KEYS];
} bsv_config;

/* Reads `file` into `*config`, and refuses nested values and repeated keys. Free the config even
 * after a failure. */
bsv_code bsv_config_read(const char *file, bsv_config *config, bsv_error *error);

/* Frees the keys and the values. */
void bsv_config_free(bsv_config *config);

/* Returns the entry for `key`, or NULL if there is none. */
const bsv_config_entry *bsv_config_find(const bsv_config *config, const char *key);
