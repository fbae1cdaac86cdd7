#include "cli/config.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/text.h"

static bsv_code refuse(const char *file, const yaml_node_t *node, const char *what,
                       bsv_error *error) {
    return BSV_FAIL(error, BSV_INVALID, "%s, line %zu: %s", file, node->start_mark.line + 1, what);
}

static const char *scalar_text(const yaml_node_t *node) {
    const char *text = (const char *)node->data.scalar.value;
    return node->type == YAML_SCALAR_NODE && strlen(text) == node->data.scalar.length ? text : NULL;
}

static bool join_list(yaml_document_t *document, const yaml_node_t *list, bsv_text *joined) {
    for (const yaml_node_item_t *item = list->data.sequence.items.start;
         item < list->data.sequence.items.top; item++) {
        const char *text = scalar_text(yaml_document_get_node(document, *item));
        if (!text || strlen(joined->text) + strlen(text) + 2 > sizeof joined->text)
            return false;
        bsv_append(joined->text, sizeof joined->text, "%s%s", *joined->text ? "," : "", text);
    }
    return true;
}

static bsv_code add_entry(const char *file, yaml_document_t *document, const yaml_node_pair_t *pair,
                          bsv_config *config, bsv_error *error) {
    const yaml_node_t *key = yaml_document_get_node(document, pair->key);
    const yaml_node_t *value = yaml_document_get_node(document, pair->value);
    bsv_text joined = {""};
    const bool is_list = value->type == YAML_SEQUENCE_NODE && join_list(document, value, &joined);
    if (!scalar_text(key) || !(is_list || scalar_text(value)))
        return refuse(file, key, "expected `key: value`, with nothing nested", error);
    if (config->count == BSV_MAX_CONFIG_KEYS)
        return refuse(file, key, "more keys than there are options", error);

    bsv_config_entry *entry = &config->entries[config->count++];
    *entry = (bsv_config_entry){strdup(scalar_text(key)),
                                strdup(is_list ? joined.text : scalar_text(value)),
                                key->start_mark.line + 1};
    if (!entry->key || !entry->value)
        return BSV_OUT_OF_MEMORY(error);
    for (char *underscore; (underscore = strchr(entry->key, '_'));)
        *underscore = '-';
    const bsv_config_entry *first = bsv_config_find(config, entry->key);
    if (first != entry)
        return BSV_FAIL(error, BSV_INVALID, "%s, line %zu: '%s' is given on line %zu already", file,
                        entry->line, entry->key, first->line);
    return BSV_SUCCESS;
}

static bsv_code add_document(const char *file, yaml_document_t *document, bsv_config *config,
                             bsv_error *error) {
    const yaml_node_t *root = yaml_document_get_root_node(document);
    if (config->count > 0)
        return refuse(file, root, "a second document; a file holds one job", error);
    if (root->type != YAML_MAPPING_NODE)
        return refuse(file, root, "expected lines of `key: value`", error);
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         pair < root->data.mapping.pairs.top; pair++)
        BSV_TRY(add_entry(file, document, pair, config, error));
    return BSV_SUCCESS;
}

static bsv_code parse(const char *file, yaml_parser_t *parser, bsv_config *config,
                      bsv_error *error) {
    for (bool more = true; more;) {
        yaml_document_t document;
        if (!yaml_parser_load(parser, &document))
            return BSV_FAIL(error, BSV_INVALID, "%s, line %zu: not valid YAML: %s", file,
                            parser->problem_mark.line + 1,
                            parser->problem ? parser->problem : "out of memory");
        more = yaml_document_get_root_node(&document) != NULL;
        const bsv_code code = more ? add_document(file, &document, config, error) : BSV_SUCCESS;
        yaml_document_delete(&document);
        BSV_TRY(code);
    }
    return BSV_SUCCESS;
}

bsv_code bsv_config_read(const char *file, bsv_config *config, bsv_error *error) {
    config->count = 0;
    FILE *stream = fopen(file, "re");
    if (!stream)
        return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot open %s", file);
    yaml_parser_t parser;
    bsv_code code = yaml_parser_initialize(&parser) ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
    if (code == BSV_SUCCESS) {
        yaml_parser_set_input_file(&parser, stream);
        code = parse(file, &parser, config, error);
        if (ferror(stream))
            code = BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot read %s", file);
        yaml_parser_delete(&parser);
    }
    fclose(stream);
    return code;
}

void bsv_config_free(bsv_config *config) {
    for (int i = 0; i < config->count; i++) {
        free(config->entries[i].key);
        free(config->entries[i].value);
    }
}

const bsv_config_entry *bsv_config_find(const bsv_config *config, const char *key) {
    for (int i = 0; i < config->count; i++)
        if (strcmp(config->entries[i].key, key) == 0)
            return &config->entries[i];
    return NULL;
}
