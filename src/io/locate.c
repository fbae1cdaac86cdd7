#include "io/locate.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/size.h"
#include "base/text.h"
#include "io/sparse_group.h"

enum { LISTED_MATRICES = 6 };

typedef struct {
    char text[64];
} file_header;

static bool starts_with(const file_header *header, const char *text) {
    return strncmp(header->text, text, strlen(text)) == 0;
}

/* O_NONBLOCK, because opening a pipe would wait for its writer. */
static bsv_code read_header(const char *name, file_header *header, bsv_error *error) {
    const int descriptor = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot open %s", name);
    struct stat status;
    bsv_code code = BSV_SUCCESS;
    if (fstat(descriptor, &status) != 0 ||
        (S_ISREG(status.st_mode) && read(descriptor, header->text, sizeof header->text - 1) < 0))
        code = BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot read %s", name);
    else if (!S_ISREG(status.st_mode))
        code = BSV_FAIL(error, BSV_INVALID, "%s is %s; expected an HDF5 file", name,
                        S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    close(descriptor);
    return code;
}

static bsv_code explain_unopened(const char *name, const file_header *header, bsv_error *error) {
    bsv_error_set(error, BSV_INVALID, "cannot open %s", name);
    bsv_hdf5_append_cause(error);
    if (strstr(error->message + strlen(name), "truncated file"))
        return BSV_FAIL(error, BSV_INVALID,
                        "%s is truncated: it is shorter than its HDF5 header says; copy or write "
                        "it again",
                        name);
    if (starts_with(header, "MATLAB 5.0"))
        return BSV_FAIL(error, BSV_INVALID,
                        "%s is a MATLAB file from before v7.3, which is not HDF5; save it with "
                        "-v7.3, or in Octave with -hdf5",
                        name);
    if (strstr(error->message + strlen(name), "file signature not found"))
        return BSV_FAIL(
            error, BSV_INVALID, "%s is not an HDF5 file; %s", name,
            starts_with(header, "CDF") ? "it is classic netCDF, which `nccopy -k nc4` converts"
            : starts_with(header, "# Created by Octave") || starts_with(header, "Octave-1")
                ? "in Octave, save it with -hdf5"
                : "`batchsolve import` reads text, Matrix Market and .npy files");
    return BSV_INVALID;
}

/* A colon may also be part of a path inside INPUT, so FILE is a prefix that names a file. */
static bsv_code split(const char *input, const char *given, bsv_location *location,
                      bsv_error *error) {
    if (strlen(input) >= PATH_MAX || (given && strlen(given) >= PATH_MAX - 16))
        return BSV_FAIL(error, BSV_INVALID, "a path is longer than %d bytes", PATH_MAX - 16);
    const char *path = given ? given : "";
    snprintf(location->file, sizeof location->file, "%s", input);
    for (const char *colon = strchr(path, ':'); given && colon; colon = strchr(colon + 1, ':')) {
        char file[PATH_MAX];
        snprintf(file, sizeof file, "%.*s", (int)(colon - given), given);
        if (access(file, F_OK) == 0 || (path == given && colon[1] == '/')) {
            memcpy(location->file, file, sizeof file);
            path = colon + 1;
        }
    }
    bsv_append(location->path, sizeof location->path, "%s%s", *path == '/' ? "" : "/", path);
    return BSV_SUCCESS;
}

hid_t bsv_open_hdf5(const char *name, bsv_error *error) {
    file_header header = {""};
    if (read_header(name, &header, error))
        return H5I_INVALID_HID;
    const hid_t file = H5Fopen(name, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0)
        explain_unopened(name, &header, error);
    return file;
}

/* MATLAB's text and netCDF's dimensions are numbers to HDF5. */
static bool is_marked_otherwise(hid_t dataset) {
    char *class = bsv_hdf5_attribute_text(dataset, "MATLAB_class"),
         *kind = bsv_hdf5_attribute_text(dataset, "CLASS");
    const bool is_marked =
        (class && !strcmp(class, "char")) || (kind && !strcmp(kind, "DIMENSION_SCALE"));
    free(class);
    free(kind);
    return is_marked;
}

/* Octave's own datasets say nothing of what they are; the `type` beside them does. */
static bool is_octave_text(hid_t file, const char *name) {
    char path[PATH_MAX] = "", type[16] = "";
    const char *slash = strrchr(name, '/');
    bsv_append(path, sizeof path, "%.*s/type", slash ? (int)(slash - name) : 0, name);
    if (!slash || strcmp(slash, "/value") != 0 || !bsv_hdf5_exists(file, path))
        return false;
    BSV_SCOPED const hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    BSV_SCOPED const hid_t stored = H5Dget_type(dataset);
    BSV_SCOPED const hid_t space = H5Dget_space(dataset);
    return H5Tget_size(stored) < sizeof type && H5Tis_variable_str(stored) == 0 &&
           H5Sget_simple_extent_npoints(space) == 1 &&
           H5Dread(dataset, stored, H5S_ALL, H5S_ALL, H5P_DEFAULT, type) >= 0 &&
           strstr(type, "string");
}

typedef enum { NO_ARRAY, OTHER_ARRAY, ROW_OR_COLUMN, MATRIX } object_kind;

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
    if (is_marked_otherwise(object) || is_octave_text(file, name))
        return NO_ARRAY;
    if (bsv_element_of(stored, &element, &refusal))
        return H5Tget_class(stored) == H5T_COMPOUND ? OTHER_ARRAY : NO_ARRAY;
    bsv_hdf5_release(&element.memory_type);
    hsize_t dims[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, dims, NULL);
    if (rank < 2)
        return OTHER_ARRAY;
    return rank == 2 && (dims[0] == 1 || dims[1] == 1) ? ROW_OR_COLUMN : MATRIX;
}

typedef struct {
    bool (*take)(void *context, const char *path, object_kind kind); /* false to stop */
    void *context;
    char last[PATH_MAX]; /* the members of a group come right after it */
} walk;

static herr_t visit(hid_t file, const char *name, const H5L_info_t *link, void *context) {
    walk *state = context;
    const char *previous = state->last + (*state->last == '/');
    const size_t inside = strlen(previous);
    /* A soft link is another name for what is visited anyway. MATLAB keeps its cells under #refs#.
     */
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
    BSV_SCOPED const hid_t file = bsv_open_hdf5(name, error);
    if (file < 0)
        return error->code;
    listing state = {take, context, error, BSV_SUCCESS};
    BSV_TRY(walk_file(file, name, &(walk){pass_on, &state, ""}, error));
    return state.code;
}

typedef struct {
    int64_t count;
    object_kind wanted;
    bool skips_b; /* it is the other operand */
    char last[PATH_MAX], listing[1024];
} matrix_search;

static bool note_matrix(void *context, const char *path, object_kind kind) {
    matrix_search *search = context;
    if (kind != search->wanted ||
        (search->skips_b && (!strcasecmp(path, "/b") || !strcasecmp(path, "/b/value"))))
        return true;
    snprintf(search->last, sizeof search->last, "%s", path);
    if (search->count < LISTED_MATRICES)
        bsv_append(search->listing, sizeof search->listing, "%s%s", search->count ? ", " : "",
                   path);
    return ++search->count <= LISTED_MATRICES;
}

static bsv_code guess_or_refuse(hid_t file, const char *name, bool may_guess,
                                bsv_location *location, bsv_error *error) {
    matrix_search search = {.wanted = MATRIX, .skips_b = may_guess};
    BSV_TRY(walk_file(file, location->file, &(walk){note_matrix, &search, ""}, error));
    /* MATLAB's scalars and vectors have two axes too, so they come second. */
    search.wanted = ROW_OR_COLUMN;
    if (search.count == 0)
        BSV_TRY(walk_file(file, location->file, &(walk){note_matrix, &search, ""}, error));
    if (may_guess && search.count == 1) {
        snprintf(location->path, sizeof location->path, "%s", search.last);
        location->guessed = true;
        return BSV_SUCCESS;
    }
    if (search.count == 0 || islower(*name))
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has no dataset %s%s; name another with --%c [FILE:]PATH",
                        location->file, location->path,
                        islower(*name) ? "" : ", nor any other matrix", tolower(*name));
    return BSV_FAIL(error, BSV_INVALID,
                    "%s has no dataset %s; it has %s%s; name one with --%c PATH", location->file,
                    location->path, search.listing,
                    search.count > LISTED_MATRICES ? " and more" : "", tolower(*name));
}

static bool take_default(hid_t file, const char *name, bsv_location *location) {
    char other[] = {'/', (char)(islower(*name) ? toupper(*name) : tolower(*name)), '\0'};
    snprintf(location->path, sizeof location->path, "/%s", name);
    if (!bsv_hdf5_exists(file, location->path) && bsv_hdf5_exists(file, other))
        memcpy(location->path, other, sizeof other);
    return bsv_hdf5_exists(file, location->path);
}

/* Octave keeps each variable as a group, with the array as its `value`. */
static bool enter_octave_variable(hid_t file, char *path) {
    const char *marker = "OCTAVE_NEW_FORMAT";
    if (H5Aexists_by_name(file, path, marker, H5P_DEFAULT) > 0) {
        bsv_append(path, PATH_MAX, "/value");
        return true;
    }
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s", (int)(strrchr(path, '/') - path), path);
    return *parent && H5Aexists_by_name(file, parent, marker, H5P_DEFAULT) > 0;
}

bsv_code bsv_locate(const char *input, const char *given, const char *name, bool may_guess,
                    bsv_location *location, hid_t *object, bsv_error *error) {
    *location = (bsv_location){0};
    file_header header = {""};
    BSV_TRY(split(input, given, location, error));
    BSV_TRY(read_header(location->file, &header, error));
    BSV_SCOPED const hid_t file = bsv_open_hdf5(location->file, error);
    if (file < 0)
        return error->code;
    if (given ? !bsv_hdf5_exists(file, location->path) : !take_default(file, name, location))
        BSV_TRY(guess_or_refuse(file, name, may_guess && !given, location, error));

    if (enter_octave_variable(file, location->path))
        location->column_major = "Octave";
    if (is_octave_text(file, location->path))
        return BSV_FAIL(error, BSV_INVALID, "%s: %s: found text; expected a numeric array",
                        location->file, location->path);
    *object = H5Oopen(file, location->path, H5P_DEFAULT);
    if (*object < 0) {
        (void)BSV_FAIL_HDF5(error, BSV_INVALID, "%s: cannot open %s", location->file,
                            location->path);
        if (strstr(error->message, "version") || strstr(error->message, "datatype"))
            bsv_append(error->message, sizeof error->message,
                       "; if HDF5 2 wrote it, build batchsolve with that, as environment.yml does");
        return BSV_INVALID;
    }
    if (H5Aexists(*object, "MATLAB_class") > 0)
        location->column_major = "MATLAB";
    if (starts_with(&header, "HDF5-based Julia Data Format"))
        location->column_major = "JLD2";
    return BSV_SUCCESS;
}
