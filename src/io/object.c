#include "io/object.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "io/container_view.h"
#include "io/search.h"

enum { MOST_LINKS = 64 };

/* The way from a file's root to an object: `object->path` has been walked, and `rest` has not. */
typedef struct {
    bsv_files *files;
    bsv_object *object;
    hid_t file;
    char rest[PATH_MAX];
} walk;

static bsv_code refuse_long_path(bsv_error *error) {
    return BSV_FAIL(error, BSV_INVALID, "a path is longer than %d bytes", PATH_MAX - 1);
}

/* Puts a link's `target` before the rest of the path that is still to be walked. */
static bsv_code divert(walk *self, const char *target, bsv_error *error) {
    char joined[PATH_MAX];
    if (snprintf(joined, sizeof joined, "%s/%s", target, self->rest) >= PATH_MAX)
        return refuse_long_path(error);
    memcpy(self->rest, joined, strlen(joined) + 1);
    return BSV_SUCCESS;
}

static bsv_code enter_file(walk *self, bsv_file *file, bsv_error *error) {
    bsv_hdf5_release(&self->file);
    self->object->file = file;
    *self->object->path = '\0';
    self->file = bsv_open_arrays(self->files, file, error);
    return self->file < 0 ? error->code : BSV_SUCCESS;
}

static bsv_code follow_external(walk *self, const char *value, size_t bytes, bsv_error *error) {
    bsv_object *object = self->object;
    const char *name = NULL, *target = NULL;
    char found[PATH_MAX];
    bsv_file *file = NULL;
    if (H5Lunpack_elink_val(value, bytes, NULL, &name, &target) < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the link %s", object->path);
    object->is_missing = !bsv_search_hdf5_file(object->file->name, name, "HDF5_EXT_PREFIX", found);
    if (object->is_missing)
        return BSV_FAIL(error, BSV_INVALID, "%s is a link to the file %s, which is missing",
                        object->path, name);
    BSV_TRY(bsv_files_add(self->files, found, &file, error));
    BSV_TRY(divert(self, target, error));
    return enter_file(self, file, error);
}

/* Follows the soft or external link that `object->path` ends with. */
static bsv_code follow(walk *self, const H5L_info_t *link, bsv_error *error) {
    char *path = self->object->path, value[2 * PATH_MAX] = "";
    if ((link->type != H5L_TYPE_SOFT && link->type != H5L_TYPE_EXTERNAL) ||
        link->u.val_size >= sizeof value ||
        H5Lget_val(self->file, path, value, link->u.val_size, H5P_DEFAULT) < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot follow the link %s", path);
    if (link->type == H5L_TYPE_EXTERNAL)
        return follow_external(self, value, link->u.val_size, error);
    char *last_name = strrchr(path, '/');
    *(*value == '/' ? path : last_name) = '\0';
    return divert(self, value, error);
}

/* Moves the next name from `rest` to the path. `*has_moved` is false at the end. */
static bsv_code advance(walk *self, bool *has_moved, bsv_error *error) {
    char *path = self->object->path, *name = self->rest + strspn(self->rest, "/");
    while (name[0] == '.' && name[1] == '/')
        name += 1 + strspn(name + 1, "/");
    const size_t length = strcspn(name, "/");
    *has_moved = length > 0;
    if (strlen(path) + 1 + length >= PATH_MAX)
        return refuse_long_path(error);
    if (*has_moved)
        bsv_append(path, PATH_MAX, "/%.*s", (int)length, name);
    memmove(self->rest, name + length, strlen(name + length) + 1);
    return BSV_SUCCESS;
}

static bsv_code walk_to_end(walk *self, bsv_error *error) {
    bsv_object *object = self->object;
    for (int links = 0; links <= MOST_LINKS;) {
        bool has_moved = false;
        H5L_info_t link;
        BSV_TRY(advance(self, &has_moved, error));
        if (!has_moved)
            return BSV_SUCCESS;
        object->is_missing = H5Lexists(self->file, object->path, H5P_DEFAULT) == 0;
        if (object->is_missing)
            return BSV_FAIL(error, BSV_INVALID, "%s has no %s", object->file->name, object->path);
        if (H5Lget_info(self->file, object->path, &link, H5P_DEFAULT) < 0)
            return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot find %s in %s", object->path,
                                 object->file->name);
        if (link.type != H5L_TYPE_HARD) {
            BSV_TRY(follow(self, &link, error));
            links++;
        }
    }
    return BSV_FAIL(error, BSV_INVALID, "its links lead in a circle");
}

static bsv_code open_end(const walk *self, bsv_error *error) {
    bsv_object *object = self->object;
    if (!*object->path)
        bsv_append(object->path, PATH_MAX, "/");
    object->id = H5Oopen(self->file, object->path, H5P_DEFAULT);
    if (object->id >= 0)
        return BSV_SUCCESS;
    (void)BSV_FAIL_HDF5(error, BSV_INVALID, "HDF5 cannot open it");
    if (strstr(error->message, "version") || strstr(error->message, "datatype"))
        bsv_append(error->message, sizeof error->message,
                   "; if HDF5 2 wrote it, build batchsolve with that; environment.yml says how");
    return BSV_INVALID;
}

bsv_code bsv_object_open(bsv_files *files, bsv_file *file, const char *path, bsv_object *object,
                         bsv_error *error) {
    *object = (bsv_object){.id = H5I_INVALID_HID};
    walk self = {files, object, H5I_INVALID_HID, ""};
    bsv_code code = divert(&self, path, error);
    if (code == BSV_SUCCESS)
        code = enter_file(&self, file, error);
    if (code == BSV_SUCCESS)
        code = walk_to_end(&self, error);
    if (code == BSV_SUCCESS)
        code = open_end(&self, error);
    bsv_hdf5_release(&self.file);
    return code;
}

bsv_code bsv_object_open_member(bsv_files *files, const bsv_object *group, const char *name,
                                bsv_object *member, bsv_error *error) {
    char path[PATH_MAX];
    *member = (bsv_object){.id = H5I_INVALID_HID};
    if (snprintf(path, sizeof path, "%s/%s", group->path, name) >= PATH_MAX)
        return refuse_long_path(error);
    return bsv_object_open(files, group->file, path, member, error);
}

bsv_code bsv_object_enter_variable(bsv_files *files, bsv_object *object, bool *has_entered,
                                   bsv_error *error) {
    *has_entered =
        H5Iget_type(object->id) == H5I_GROUP && H5Aexists(object->id, "OCTAVE_NEW_FORMAT") > 0;
    if (!*has_entered)
        return BSV_SUCCESS;
    BSV_SCOPED_OBJECT bsv_object variable = *object;
    return bsv_object_open_member(files, &variable, "value", object, error);
}

void bsv_object_close(bsv_object *object) {
    bsv_hdf5_release(&object->id);
    object->id = H5I_INVALID_HID;
}
