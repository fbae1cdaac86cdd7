/* A YAML file of `key: value` lines, as text. A list of values is joined with commas. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum { BSV_MAX_CONFIG_KEYS = 64 };

typedef struct {
    char *key, *value; /* '_' in a key is read as '-' */
    size_t line;
} bsv_config_entry;

typedef struct {
    int count;
    bsv_config_entry entries[BSV_MAX_CONFIG_KEYS];
} bsv_config;

/* Free the config also after a failure. */
bsv_code bsv_config_read(const char *file, bsv_config *config, bsv_error *error);
void bsv_config_free(bsv_config *config);

const bsv_config_entry *bsv_config_find(const bsv_config *config, const char *key);
