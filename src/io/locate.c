#include "io/locate.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "io/container_view.h"
#include "io/dimensions.h"
#include "io/element.h"
#include "io/sparse_group.h"
#include "io/writer_marks.h"

enum { LISTED_MATRICES = 6 };

/* Whether `given` is a whole file of NumPy or MATLAB, which stands for its one array. */
static bool names_whole_file(const char *given) {
    const char *ending = given ? strrchr(given, '.') : NULL;
    return ending &&
           (!strcmp(ending, ".npy") || !strcmp(ending, ".npz") || !strcmp(ending, ".mat")) &&
           access(given, F_OK) == 0;
}

/* Splits `given` into FILE and PATH. A colon may also be part of a path inside the input, so a
 * prefix counts as FILE only if such a file exists, or if it is the first prefix that ":/"
 * follows. */
static bsv_code split(const char *input, const char *given, bsv_location *location,
                      bsv_error *error) {
    if (strlen(input) >= PATH_MAX || (given && strlen(given) >= PATH_MAX - 16))
        return BSV_FAIL(error, BSV_INVALID, "a path is longer than %d bytes", PATH_MAX - 16);
    if (names_whole_file(given)) {
        snprintf(location->file, sizeof location->file, "%s", given);
        location->names_file = true;
        return BSV_SUCCESS;
    }
    const char *path = given ? given : "";
    snprintf(location->file, sizeof location->file, "%s", input);
    for (const char *colon = strchr(path, ':'); given && colon; colon = strchr(colon + 1, ':')) {
        char file[PATH_MAX];
        snprintf(file, sizeof file, "%.*s", (int)(colon - given), given);
        if (access(file, F_OK) == 0 || (path == given && colon[1] == '/')) {
            memcpy(location->file, file, sizeof file);
            path = colon + 1;
            location->names_file = true;
        }
    }
    bsv_append(location->path, sizeof location->path, "%s%s", *path == '/' ? "" : "/", path);
    return BSV_SUCCESS;
}

typedef enum { NO_ARRAY, OTHER_ARRAY, ONE_NUMBER, ROW_OR_COLUMN, MATRIX } object_kind;

static object_kind kind_of(hid_t file, const char *name) {
    BSV_SCOPED const hid_t object = H5Oopen(file, name, H5P_DEFAULT);
    if (object < 0) /* a dangling link, or a datatype that this HDF5 does not know */
        return OTHER_ARRAY;
    if (H5Iget_type(object) != H5I_DATASET)
        return bsv_is_sparse_group(object) || bsv_is_sweep_group(object) ? MATRIX : NO_ARRAY;
    BSV_SCOPED const hid_t space = H5Dget_space(object);
    BSV_SCOPED const hid_t stored = H5Dget_type(object);
    bsv_element element;
    bsv_error refusal;
    if (bsv_is_dimension(object) || bsv_is_text_as_numbers(file, name, object))
        return NO_ARRAY;
    const bool is_numbers = !bsv_element_of(stored, NULL, &element, &refusal);
    bsv_hdf5_release(&element.memory_type);
    if (!is_numbers)
        return H5Tget_class(stored) == H5T_COMPOUND ? OTHER_ARRAY : NO_ARRAY;
    bsv_shape shape;
    if (bsv_hdf5_shape(space, &shape, &refusal))
        return shape.rank < 2 ? OTHER_ARRAY : MATRIX;
    shape.rank -= !bsv_type_is_complex(element.type) && bsv_holds_pairs(object, &shape);
    if (shape.rank < 2 || element.is_boolean) /* which is more likely a mask */
        return OTHER_ARRAY;
    if (shape.rank > 2 || (shape.dims[0] != 1 && shape.dims[1] != 1))
        return MATRIX;
    return shape.dims[0] == shape.dims[1] ? ONE_NUMBER : ROW_OR_COLUMN;
}

static hid_t open_by_name(bsv_files *files, const char *name, bsv_error *error) {
    bsv_file *file = NULL;
    return bsv_files_add(files, name, &file, error) ? H5I_INVALID_HID
                                                    : bsv_open_arrays(files, file, error);
}

static bool names_matrices(bsv_files *files, const char *file, const char *path) {
    bsv_error unused;
    BSV_SCOPED const hid_t opened = open_by_name(files, file, &unused);
    if (opened < 0 || !bsv_hdf5_exists(opened, path))
        return false;
    if (H5Oexists_by_name(opened, path, H5P_DEFAULT) <= 0) /* a link that leads nowhere */
        return true;
    char value[PATH_MAX] = "";
    const bool is_octaves = H5Aexists_by_name(opened, path, "OCTAVE_NEW_FORMAT", H5P_DEFAULT) > 0;
    bsv_append(value, sizeof value, "%s%s", path, is_octaves ? "/value" : "");
    return kind_of(opened, value) >= ONE_NUMBER;
}

bool bsv_names_matrices(const char *file, const char *path) {
    bsv_files files = {0};
    const bool does = names_matrices(&files, file, path);
    bsv_files_free(&files);
    return does;
}

typedef struct {
    bool (*take)(void *context, const char *path, object_kind kind); /* false to stop */
    void *context;
    char last[PATH_MAX]; /* the last array, whose members follow it and are skipped */
} walk;

static herr_t visit(hid_t file, const char *name, const H5L_info_t *link, void *context) {
    walk *state = context;
    const char *previous = state->last + (*state->last == '/');
    const size_t inside = strlen(previous);
    /* Soft links are skipped, as they only rename what is visited anyway. So are MATLAB's cells
     * under #refs#, the members of the last array, and the lengths that `import` records. */
    if (link->type == H5L_TYPE_SOFT || *name == '#' ||
        (strncmp(name, previous, inside) == 0 && name[inside] == '/') ||
        (strncmp(name, "sources/", 8) == 0 && strstr(name, "_lengths")))
        return 0;
    const object_kind kind = kind_of(file, name);
    if (kind == NO_ARRAY)
        return 0;
    snprintf(state->last, sizeof state->last, "/%s", name);
    return !state->take(state->context, state->last, kind);
}

static bsv_code walk_file(hid_t file, const char *name, walk *state, bsv_error *error) {
    if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, visit, state) < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "%s is damaged", name);
    return BSV_SUCCESS;
}

typedef struct {
    bsv_path_visitor take;
    void *context;
    bsv_error *error;
    bsv_code code;
} listing;

static bool pass_on(void *context, const char *path, object_kind kind) {
    (void)kind;
    listing *state = context;
    state->code = state->take(state->context, path, state->error);
    return state->code == BSV_SUCCESS;
}

bsv_code bsv_list_arrays(const char *name, bsv_path_visitor take, void *context, bsv_error *error) {
    bsv_files files = {0};
    listing state = {take, context, error, BSV_SUCCESS};
    const hid_t file = open_by_name(&files, name, error);
    const bsv_code code =
        file < 0 ? error->code : walk_file(file, name, &(walk){pass_on, &state, ""}, error);
    bsv_hdf5_release(&file);
    bsv_files_free(&files);
    return code == BSV_SUCCESS ? state.code : code;
}

typedef struct {
    int64_t count;
    object_kind wanted, last_kind;
    bool skips_b; /* /b is the other operand, and so no candidate for A */
    char last[PATH_MAX], listing[1024];
} matrix_search;

static bool note_matrix(void *context, const char *path, object_kind kind) {
    matrix_search *search = context;
    if (kind != search->wanted ||
        (search->skips_b && (!strcasecmp(path, "/b") || !strcasecmp(path, "/b/value"))))
        return true;
    snprintf(search->last, sizeof search->last, "%s", path);
    search->last_kind = kind;
    if (search->count < LISTED_MATRICES)
        bsv_append(search->listing, sizeof search->listing, "%s%s", search->count ? ", " : "",
                   path);
    return ++search->count <= LISTED_MATRICES;
}

static bool note_array(void *context, const char *path, object_kind kind) {
    matrix_search *search = context;
    search->wanted = kind;
    return note_matrix(search, path, kind);
}

static bsv_code guess_or_refuse(hid_t file, const char *name, bool may_guess,
                                bsv_location *location, bsv_error *error) {
    matrix_search search = {.wanted = MATRIX, .skips_b = may_guess};
    BSV_TRY(walk_file(file, location->file, &(walk){note_matrix, &search, ""}, error));
    /* MATLAB's scalars and vectors have two axes too. A vector counts only if it is alone, as the
     * matrix that is meant may be in a cell or a struct. */
    const bool has_matrix = search.count > 0;
    if (!has_matrix)
        BSV_TRY(walk_file(file, location->file, &(walk){note_array, &search, ""}, error));
    if (may_guess && search.count == 1 && search.last_kind >= ROW_OR_COLUMN) {
        snprintf(location->path, sizeof location->path, "%s", search.last);
        location->guessed = true;
        return BSV_SUCCESS;
    }
    if (!name)
        return BSV_FAIL(error, BSV_INVALID, "%s has no dataset %s", location->file, location->path);
    if (bsv_hdf5_exists(file, location->path))
        return BSV_FAIL(error, BSV_INVALID,
                        "%s: %s is a coordinate, and so is not taken as data; name the data, or "
                        "that, with --%c PATH",
                        location->file, location->path, tolower(*name));
    if (search.count == 0 || islower(*name))
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has no dataset %s%s; name another with --%c [FILE:]PATH",
                        location->file, location->path,
                        islower(*name) ? "" : ", nor any other matrix", tolower(*name));
    return BSV_FAIL(error, BSV_INVALID,
                    "%s has no dataset %s%s; it has %s%s; name one with --%c PATH", location->file,
                    location->path, has_matrix ? "" : ", nor any other matrix", search.listing,
                    search.count > LISTED_MATRICES ? " and more" : "", tolower(*name));
}

/* Whether `path` exists and can be a default operand. A netCDF dimension or coordinate cannot,
 * although those are often called a or b. */
static bool is_default(hid_t file, const char *path) {
    if (!bsv_hdf5_exists(file, path))
        return false;
    BSV_SCOPED const hid_t object = H5Oopen(file, path, H5P_DEFAULT);
    return object < 0 || !bsv_is_coordinate(object, path + 1);
}

static bool take_default(hid_t file, const char *name, bsv_location *location) {
    const char other[] = {'/', (char)(islower(*name) ? toupper(*name) : tolower(*name)), '\0'};
    snprintf(location->path, sizeof location->path, "/%s", name);
    if (is_default(file, location->path))
        return true;
    if (!is_default(file, other))
        return false;
    memcpy(location->path, other, sizeof other);
    return true;
}

/* Sets the path to that of the file's only array. Returns false if it has none, or several. */
static bool take_only_array(hid_t file, bsv_location *location) {
    matrix_search search = {0};
    bsv_error unused;
    if (walk_file(file, location->file, &(walk){note_array, &search, ""}, &unused) ||
        search.count != 1)
        return false;
    snprintf(location->path, sizeof location->path, "%s", search.last);
    return true;
}

static bsv_code find_default(hid_t file, const char *name, bsv_guess guess, bsv_location *location,
                             bsv_error *error) {
    const bool takes_any = location->names_file || guess & BSV_GUESS_ARRAY;
    if ((name && take_default(file, name, location)) ||
        (takes_any && take_only_array(file, location)))
        return BSV_SUCCESS;
    if (!name)
        return BSV_FAIL(error, BSV_INVALID, "%s has several arrays or none; name one as %s:NAME",
                        location->file, location->file);
    return guess_or_refuse(file, name, guess & BSV_GUESS_MATRIX, location, error);
}

static bsv_code blame(const bsv_location *location, bsv_error *error) {
    return bsv_error_prefix(error, "%s: cannot open %s", location->file, location->path);
}

bsv_code bsv_locate(bsv_files *files, const char *input, const char *given, const char *name,
                    bsv_guess guess, bsv_location *location, bsv_object *object, bsv_error *error) {
    *location = (bsv_location){0};
    *object = (bsv_object){.id = H5I_INVALID_HID};
    bsv_file *stamped = NULL;
    BSV_TRY(split(input, given, location, error));
    BSV_TRY(bsv_files_add(files, location->file, &stamped, error));
    BSV_SCOPED const hid_t file = bsv_open_arrays(files, stamped, error);
    if (file < 0)
        return error->code;
    if (!given || !*location->path)
        BSV_TRY(find_default(file, name, guess, location, error));
    if (bsv_object_open(files, stamped, location->path, object, error)) {
        const bool is_absent = object->is_missing && !bsv_hdf5_exists(file, location->path);
        return is_absent ? guess_or_refuse(file, name, false, location, error)
                         : blame(location, error);
    }
    bool is_variable = false;
    if (bsv_object_enter_variable(files, object, &is_variable, error))
        return blame(location, error);
    if (is_variable)
        bsv_append(location->path, sizeof location->path, "/value");
    if (H5Aexists(object->id, "MATLAB_class") <= 0 &&
        bsv_is_text_as_numbers(object->id, object->path, object->id))
        return BSV_FAIL(error, BSV_INVALID, "%s: %s: found text; expected a numeric array",
                        location->file, location->path);
    return BSV_SUCCESS;
}
