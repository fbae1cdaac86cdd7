#include "run/held_files.h"

#include <stdlib.h>
#include <string.h>

#include "run/shared_survey.h"

typedef struct {
    const char *text;
    int64_t row;
} key;

typedef enum { BY_PATH, BY_NAME, BY_BASE_NAME } matching;

typedef struct {
    const bsv_name_list *files;
    const bsv_catalog *catalog;
    int64_t *rows, matched;
    bool *is_taken; /* for each row */
    key *keys;
} matcher;

static int compare_keys(const void *left, const void *right) {
    return strcmp(((const key *)left)->text, ((const key *)right)->text);
}

/* Returns the row of the only key with that text, or −1. */
static int64_t look_up(const matcher *self, const char *text) {
    const key *keys = self->keys, *end = keys + self->catalog->rows;
    const key *found =
        bsearch(&(key){.text = text}, keys, (size_t)(end - keys), sizeof *keys, compare_keys);
    if (!found || (found > keys && !compare_keys(found - 1, found)) ||
        (found + 1 < end && !compare_keys(found, found + 1)))
        return -1;
    return found->row;
}

static bsv_code match_by(matcher *self, matching way, bsv_error *error) {
    bsv_attribute *column = NULL;
    BSV_TRY(bsv_catalog_column(self->catalog, way == BY_PATH ? BSV_PATH_COLUMN : BSV_FILE_COLUMN,
                               &column, error));
    for (int64_t row = 0; row < self->catalog->rows; row++) {
        const char *text = column[row].text ? column[row].text : "";
        self->keys[row] = (key){way == BY_BASE_NAME ? bsv_base_name(text) : text, row};
    }
    free(column);
    qsort(self->keys, (size_t)self->catalog->rows, sizeof *self->keys, compare_keys);
    for (int64_t i = 0; i < self->files->count; i++) {
        const char *name = self->files->names[i];
        char path[PATH_MAX];
        if (self->rows[i] >= 0 || (way == BY_PATH && !(name = realpath(name, path))))
            continue;
        const int64_t row = look_up(self, way == BY_BASE_NAME ? bsv_base_name(name) : name);
        if (row < 0 || (self->is_taken[row] && way != BY_PATH))
            continue;
        self->rows[i] = row;
        self->is_taken[row] = true;
        self->matched++;
    }
    return BSV_SUCCESS;
}

bsv_code bsv_match_files(const bsv_name_list *files, const bsv_catalog *catalog,
                         bool may_have_moved, int64_t **rows, bsv_error *error) {
    *rows = calloc((size_t)files->count + 1, sizeof **rows);
    matcher self = {files,
                    catalog,
                    *rows,
                    0,
                    calloc((size_t)catalog->rows + 1, sizeof(bool)),
                    calloc((size_t)catalog->rows + 1, sizeof(key))};
    bsv_code code =
        self.rows && self.is_taken && self.keys ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
    for (int64_t i = 0; code == BSV_SUCCESS && i < files->count; i++)
        self.rows[i] = -1;
    for (matching way = BY_PATH;
         code == BSV_SUCCESS && way <= (may_have_moved ? BY_BASE_NAME : BY_NAME); way++)
        code = match_by(&self, way, error);
    const bool goes_by_place = may_have_moved && self.matched == 0 && files->count == catalog->rows;
    for (int64_t i = 0; code == BSV_SUCCESS && goes_by_place && i < files->count; i++)
        self.rows[i] = i;
    free(self.is_taken);
    free(self.keys);
    return code;
}

bsv_code bsv_take_held_files(const bsv_name_list *files, const bsv_catalog *catalog,
                             const char *output, const char *input, bsv_name_list *held,
                             bsv_error *error) {
    int64_t *rows = NULL;
    bsv_attribute *recorded = NULL;
    const char **names = calloc((size_t)catalog->rows + 1, sizeof *names);
    bsv_code code =
        names ? bsv_match_files(files, catalog, true, &rows, error) : BSV_OUT_OF_MEMORY(error);
    if (code == BSV_SUCCESS)
        code = bsv_catalog_column(catalog, BSV_FILE_COLUMN, &recorded, error);
    for (int64_t i = 0; code == BSV_SUCCESS && i < files->count; i++)
        if (rows[i] >= 0)
            names[rows[i]] = files->names[i];
    for (int64_t row = 0; code == BSV_SUCCESS && row < catalog->rows; row++)
        code = names[row]
                   ? bsv_name_list_add(held, names[row], error)
                   : BSV_FAIL(error, BSV_INVALID, "%s holds results of %s, which %s does not name",
                              output, recorded[row].text ? recorded[row].text : "a file", input);
    free(recorded);
    free(names);
    free(rows);
    return code;
}

bsv_code bsv_read_catalog_of(const char *output, bsv_catalog *catalog, bsv_error *error) {
    bsv_result_file *file = NULL;
    bsv_error unused; /* whoever goes on to use the file says what is wrong with it */
    const bsv_code code = bsv_result_file_open(output, &file, &unused)
                              ? BSV_SUCCESS
                              : bsv_result_file_catalog(file, catalog, error);
    bsv_result_file_close(file);
    return code;
}

static bsv_code list_on_root(const bsv_job *job, const bsv_catalog *catalog, const char *earlier,
                             bsv_name_list *files, int64_t *others, bsv_error *error) {
    if (catalog->rows == 0 && !bsv_names_many_files(job->input.file) && !job->input.joins)
        return BSV_SUCCESS;
    if (catalog->rows == 0)
        return bsv_name_list_expand(files, job->input.file, job->output, error);
    bsv_name_list all = {0};
    bsv_code code = bsv_name_list_expand(&all, job->input.file, job->output, error);
    if (code == BSV_SUCCESS)
        code = bsv_take_held_files(&all, catalog, earlier, job->input.file, files, error);
    *others = all.count - files->count;
    bsv_name_list_free(&all);
    return code;
}

bsv_code bsv_list_input_files(const bsv_world *world, const bsv_job *job, const char *earlier,
                              bsv_name_list *files, int64_t *others, bsv_error *error) {
    bsv_catalog catalog = {0};
    bsv_code code =
        world->rank == 0 && earlier ? bsv_read_catalog_of(earlier, &catalog, error) : BSV_SUCCESS;
    *others = 0;
    if (world->rank == 0 && code == BSV_SUCCESS)
        code = list_on_root(job, &catalog, earlier, files, others, error);
    bsv_catalog_free(&catalog);
    BSV_TRY(bsv_world_agree(world, code, error));
    bsv_world_broadcast(world, others, sizeof *others);
    return bsv_share_names(world, files, error);
}
