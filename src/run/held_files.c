#include "run/held_files.h"

#include <stdlib.h>
#include <string.h>

#include "run/shared_survey.h"

typedef struct {
    const char *text;
    int64_t row;
} key;

/* A file that has moved is known by the end of its path: by its name and some of its folders. */
enum { LONGEST_END = 8 };

typedef struct {
    const bsv_name_list *files;
    const bsv_catalog *catalog;
    int64_t *rows;
    int64_t *claims; /* for each row, the files that it may be; it is taken if that is 1 */
    key *keys;
    int64_t key_count;
} matcher;

static int compare_keys(const void *left, const void *right) {
    return strcmp(((const key *)left)->text, ((const key *)right)->text);
}

/* Returns the row of the only key with that text, or −1. */
static int64_t look_up(const matcher *self, const char *text) {
    const key *keys = self->keys, *end = keys + self->key_count;
    const key *found =
        bsearch(&(key){.text = text}, keys, (size_t)(end - keys), sizeof *keys, compare_keys);
    if (!found || (found > keys && !compare_keys(found - 1, found)) ||
        (found + 1 < end && !compare_keys(found, found + 1)))
        return -1;
    return found->row;
}

/* Returns the last `names` names of a path, or all of it for 0. */
static const char *end_of(const char *path, int names) {
    const char *start = names > 0 ? path + strlen(path) : path;
    for (; start > path; start--)
        if (start[-1] == '/' && --names == 0)
            break;
    return start;
}

/* Gives rows that are not taken to the files that have none, where the texts in `column` end in the
 * same `names` names. */
static bsv_code match_by(matcher *self, const char *column, int names, bsv_error *error) {
    bsv_attribute *cells = NULL;
    BSV_TRY(bsv_catalog_column(self->catalog, column, &cells, error));
    self->key_count = 0;
    for (int64_t row = 0; row < self->catalog->rows; row++)
        if (self->claims[row] == 0 && cells[row].text)
            self->keys[self->key_count++] = (key){end_of(cells[row].text, names), row};
    free(cells);
    qsort(self->keys, (size_t)self->key_count, sizeof *self->keys, compare_keys);
    for (int64_t i = 0; self->key_count > 0 && i < self->files->count; i++) {
        const char *name = self->files->names[i];
        char path[PATH_MAX];
        if (self->rows[i] >= 0 ||
            (!strcmp(column, BSV_PATH_COLUMN) && !(name = realpath(name, path))))
            continue;
        if ((self->rows[i] = look_up(self, end_of(name, names))) >= 0)
            self->claims[self->rows[i]] = names > 0 ? self->claims[self->rows[i]] + 1 : 1;
    }
    for (int64_t i = 0; i < self->files->count; i++)
        if (self->rows[i] >= 0 && self->claims[self->rows[i]] > 1)
            self->rows[i] = -1;
    return BSV_SUCCESS;
}

bool bsv_describe_file(const char *name, char *path, bsv_listed_file *described) {
    bsv_file file = {.name = path};
    bsv_error unused; /* whoever goes on to use the file says what is wrong with it */
    if (!realpath(name, path) || stat(path, &file.stamp) != 0)
        return false;
    *described = (bsv_listed_file){path, .version = bsv_version_of_stamp(&file.stamp)};
    return bsv_sample_file(&file, &described->sample, &unused) == BSV_SUCCESS;
}

/* Returns the first row from `row` on that is not taken and looks like `file`, or −1. */
static int64_t find_alike(const matcher *self, const bsv_listed_file *held, int64_t row,
                          const bsv_listed_file *file, bool needs_version) {
    for (; row < self->catalog->rows; row++)
        if (self->claims[row] != 1 && bsv_look_alike(file, &held[row]) &&
            (!needs_version || file->version == held[row].version))
            return row;
    return -1;
}

/* Gives each file that has no row one that looks like it. If that `must_be_sure`, it needs the same
 * version, and no second row may fit. */
static bsv_code match_by_likeness(matcher *self, bool must_be_sure, bsv_error *error) {
    const int64_t count = self->catalog->rows;
    bsv_listed_file *held = NULL;
    BSV_TRY(bsv_catalog_files(self->catalog, &held, error));
    for (int64_t i = 0, first_free = 0; i < self->files->count; i++) {
        char path[PATH_MAX];
        bsv_listed_file file;
        while (first_free < count && self->claims[first_free] == 1)
            first_free++;
        if (self->rows[i] >= 0 || first_free == count ||
            !bsv_describe_file(self->files->names[i], path, &file))
            continue;
        const int64_t row = find_alike(self, held, first_free, &file, must_be_sure);
        if (row < 0 || (must_be_sure ? find_alike(self, held, row + 1, &file, true) >= 0
                                     : file.version != held[row].version &&
                                           bsv_files_differ(path, held[row].path)))
            continue;
        self->rows[i] = row;
        self->claims[row] = 1;
    }
    free(held);
    return BSV_SUCCESS;
}

static bsv_code match_all(matcher *self, bsv_recognition way, bsv_error *error) {
    for (int64_t i = 0; i < self->files->count; i++)
        self->rows[i] = -1;
    BSV_TRY(match_by(self, BSV_PATH_COLUMN, 0, error));
    BSV_TRY(match_by(self, BSV_FILE_COLUMN, 0, error));
    for (int names = LONGEST_END; way == BSV_BY_ANY_SIGN && self->key_count > 0 && names > 0;
         names--)
        BSV_TRY(match_by(self, BSV_PATH_COLUMN, names, error));
    return way == BSV_BY_NAME ? BSV_SUCCESS
                              : match_by_likeness(self, way == BSV_BY_ANY_SIGN, error);
}

bsv_code bsv_match_files(const bsv_name_list *files, const bsv_catalog *catalog,
                         bsv_recognition way, int64_t **rows, bsv_error *error) {
    *rows = calloc((size_t)files->count + 1, sizeof **rows);
    matcher self = {files, catalog, *rows, calloc((size_t)catalog->rows + 1, sizeof(int64_t)),
                    .keys = calloc((size_t)catalog->rows + 1, sizeof(key))};
    const bsv_code code = self.rows && self.claims && self.keys ? match_all(&self, way, error)
                                                                : BSV_OUT_OF_MEMORY(error);
    free(self.claims);
    free(self.keys);
    return code;
}

bsv_code bsv_take_held_files(const bsv_name_list *files, const bsv_catalog *catalog,
                             const char *output, const char *input, bsv_name_list *held,
                             bsv_error *error) {
    int64_t *rows = NULL;
    bsv_attribute *recorded = NULL;
    const char **names = calloc((size_t)catalog->rows + 1, sizeof *names);
    bsv_code code = names ? bsv_match_files(files, catalog, BSV_BY_ANY_SIGN, &rows, error)
                          : BSV_OUT_OF_MEMORY(error);
    if (code == BSV_SUCCESS)
        code = bsv_catalog_column(catalog, BSV_FILE_COLUMN, &recorded, error);
    for (int64_t i = 0; code == BSV_SUCCESS && i < files->count; i++)
        if (rows[i] >= 0)
            names[rows[i]] = files->names[i];
    for (int64_t row = 0; code == BSV_SUCCESS && row < catalog->rows; row++)
        code = names[row]
                   ? bsv_name_list_add(held, names[row], error)
                   : BSV_FAIL(error, BSV_INVALID,
                              "%s holds results of %s, which %s does not name; every file is "
                              "needed, under its old name or else with its old time",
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
