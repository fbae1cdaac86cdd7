#include "io/result_list.h"

#include <jansson.h>
#include <string.h>

/* The results that version 0.1.0 could write, as its outputs have no list. Never add a name
 * here. */
static const bsv_result_list of_first_release = {13,
                                                 {{"status", 0, .is_integer = true},
                                                  {"residual", 0, .is_integer = false},
                                                  {"eigenvalues", 1, .is_integer = false},
                                                  {"eigenvectors", 2, .is_integer = false},
                                                  {"x", -1, .is_integer = false},
                                                  {"inverse", 2, .is_integer = false},
                                                  {"rcond", 0, .is_integer = false},
                                                  {"L", 2, .is_integer = false},
                                                  {"logdet", 0, .is_integer = false},
                                                  {"rank", 0, .is_integer = true},
                                                  {"U", 2, .is_integer = false},
                                                  {"S", 1, .is_integer = false},
                                                  {"Vh", 2, .is_integer = false}}};

/* False if the entry is damaged. */
static bool add_entry(json_t *entry, bsv_result_list *list) {
    const char *name = NULL, *type = NULL;
    json_t *shape = NULL;
    if (json_unpack(entry, "{s:s, s:s, s:o}", "name", &name, "type", &type, "item_shape", &shape) ||
        !json_is_array(shape) || strlen(name) >= sizeof list->results->name ||
        list->count == BSV_MAX_DATASETS)
        return false;
    if (strcmp(name, "status") == 0)
        return true;
    bsv_listed_result *result = &list->results[list->count++];
    *result = (bsv_listed_result){.item_rank = (int)json_array_size(shape),
                                  .is_integer = strstr(type, "int") != NULL,
                                  .is_int64 = strcmp(type, "int64") == 0,
                                  .is_shared = json_is_true(json_object_get(entry, "shared"))};
    bsv_append(result->name, sizeof result->name, "%s", name);
    return true;
}

bsv_code bsv_result_list_read(const bsv_record *record, bsv_result_list *list, bsv_error *error) {
    const char *text = bsv_record_text(record, "results");
    *list = of_first_release;
    if (!*text)
        return BSV_SUCCESS;
    list->count = 1;
    json_t *entries = json_loads(text, 0, NULL);
    bool is_whole = json_is_array(entries);
    for (size_t i = 0; is_whole && i < json_array_size(entries); i++)
        is_whole = add_entry(json_array_get(entries, i), list);
    json_decref(entries);
    return is_whole ? BSV_SUCCESS
                    : BSV_FAIL(error, BSV_INVALID, "its attribute `results` is damaged");
}
