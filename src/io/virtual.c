#include "io/virtual.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/search.h"

enum { DEEPEST_NESTING = 8 };
/* A series is a mapping with "%b" in its names, which stands for the sources 0, 1, 2, … HDF5 ends a
 * series at its first missing member. This many further members are looked for, so that a gap is
 * not mistaken for the end. */
enum { MEMBERS_AFTER_THE_END = 64 };

/* The file and path of a source, either as the mapping has them or with "%b" and "%%" replaced. */
typedef struct {
    char file[PATH_MAX], path[PATH_MAX];
} source_names;

typedef struct {
    bsv_inheritance passed_down;
    const bsv_object *dataset;
    hid_t creation;
    bsv_storage *storage;
    bsv_description *description;
    int64_t capacity;
    bool grows[BSV_MAX_RANK]; /* the axis is as long as the sources make it */
    int64_t sources, column_major_sources, sources_of_pairs;
    /* Neighbouring mappings often have one source, which is then resolved once. */
    source_names last_names;
    bsv_storage *last_storage;
    bsv_description last;
    bsv_source_resolver *resolve_one;
} resolution;

static bool expand(const char *pattern, int64_t member, char *name, bool *is_series) {
    *name = '\0';
    for (const char *at = pattern; *at; at++) {
        if (at[0] == '%' && at[1] == 'b') {
            bsv_append(name, PATH_MAX, "%" PRId64, member);
            *is_series = true;
        } else {
            bsv_append(name, PATH_MAX, "%c", *at);
        }
        at += at[0] == '%' && (at[1] == 'b' || at[1] == '%');
    }
    return strlen(name) < PATH_MAX - 1;
}

static bsv_code name_source(const source_names *pattern, int64_t member, source_names *names,
                            bool *is_series, bsv_error *error) {
    if (!expand(pattern->file, member, names->file, is_series) ||
        !expand(pattern->path, member, names->path, is_series))
        return BSV_FAIL(error, BSV_INVALID, "it is virtual, and the name of a source is too long");
    return BSV_SUCCESS;
}

static bsv_code open_source(const resolution *self, const source_names *names, bsv_object *source,
                            bsv_error *error) {
    bsv_files *files = &self->passed_down.resolver->files;
    bsv_file *file = self->dataset->file;
    char found[PATH_MAX];
    *source = (bsv_object){.id = H5I_INVALID_HID};
    if (strcmp(names->file, ".") != 0) {
        source->is_missing =
            !bsv_search_hdf5_file(file->name, names->file, "HDF5_VDS_PREFIX", found);
        if (source->is_missing)
            return BSV_FAIL(error, BSV_INVALID, "the file is missing");
        BSV_TRY(bsv_files_add(files, found, &file, error));
    }
    return bsv_object_open(files, file, names->path, source, error);
}

static bool same_matrices(const bsv_shape *a, const bsv_shape *b) {
    return a->rank >= 2 && b->rank >= 2 && a->dims[a->rank - 1] == b->dims[b->rank - 1] &&
           a->dims[a->rank - 2] == b->dims[b->rank - 2];
}

static void take_marks(resolution *self, const bsv_description *source) {
    bsv_description *own = self->description;
    self->sources++;
    self->sources_of_pairs += source->holds_pairs;
    own->may_be_unwritten |= source->may_be_unwritten;
    own->order_is_unclear |= source->order_is_unclear;
    if (source->column_major) {
        self->column_major_sources++;
        own->column_major = source->column_major;
        own->order_is_unclear |= !same_matrices(&source->shape, &own->shape);
    }
}

/* Resolves the source into `last_storage`. After a failure, `*is_missing` tells whether the cause
 * is only that the source does not exist. */
static bsv_code resolve_source(resolution *self, const source_names *names, bool *is_missing,
                               bsv_error *error) {
    if (self->last_storage && !strcmp(names->file, self->last_names.file) &&
        !strcmp(names->path, self->last_names.path))
        return BSV_SUCCESS;
    bsv_storage_release(self->last_storage);
    self->last_storage = NULL;
    self->last_names = *names;
    BSV_SCOPED_OBJECT bsv_object source;
    bsv_code code = open_source(self, names, &source, error);
    *is_missing = code != BSV_SUCCESS && source.is_missing;
    bsv_storage *storage = NULL;
    if (code == BSV_SUCCESS)
        code = self->resolve_one(&self->passed_down, &source, &storage, &self->last, error);
    self->last_storage = storage;
    if (code == BSV_SUCCESS)
        take_marks(self, &self->last);
    else
        bsv_error_prefix(error, "its virtual source %s:%s", names->file, names->path);
    return code;
}

/* Adds a mapping to `last_storage`, with its selections as the file has them. */
static bsv_code add_mapping(resolution *self, hid_t target, hid_t source, bsv_mapping **mapping,
                            bsv_error *error) {
    bsv_storage *storage = self->storage;
    if (storage->count == self->capacity) {
        self->capacity += self->capacity / 2 + 4;
        void *longer = reallocarray(storage->mappings, (size_t)self->capacity, sizeof **mapping);
        if (!longer)
            return BSV_OUT_OF_MEMORY(error);
        storage->mappings = longer;
    }
    *mapping = &storage->mappings[storage->count++];
    **mapping = (bsv_mapping){.storage = self->last_storage};
    self->last_storage->holders++;
    BSV_TRY(bsv_selection_of_space(target, &(*mapping)->target, error));
    return bsv_selection_of_space(source, &(*mapping)->source, error);
}

/* Settles the unlimited axes of a mapping, and fits its source. In a series, the target is the
 * hyperslab block with the index `member`. Otherwise an unlimited target gets as many indices as
 * the source has along its own unlimited axis. */
static bsv_code settle_mapping(resolution *self, bsv_mapping *mapping, int64_t member,
                               bsv_error *error) {
    bsv_selection *target = &mapping->target, *source = &mapping->source;
    const bsv_shape *shape = &self->last.shape;
    const int axis = target->unlimited_axis;
    if (axis >= 0 && source->unlimited_axis < 0) {
        bsv_selection_limit(target, member, target->axes[axis].block);
    } else if (axis >= 0 && source->rank == shape->rank) {
        const int64_t count =
            bsv_selection_indices_below(source, shape->dims[source->unlimited_axis]);
        bsv_selection_limit(source, 0, count);
        bsv_selection_limit(target, 0, count);
    }
    if (bsv_selection_fit(source, shape, error))
        return bsv_error_prefix(error, "its virtual source %s:%s", self->last_names.file,
                                self->last_names.path);
    return BSV_SUCCESS;
}

static bsv_code refuse_gap(const resolution *self, const source_names *pattern, int64_t missing,
                           bsv_error *error) {
    for (int64_t member = missing + 1; member <= missing + MEMBERS_AFTER_THE_END; member++) {
        source_names names;
        bool is_series = false;
        bsv_error unused;
        BSV_TRY(name_source(pattern, member, &names, &is_series, error));
        BSV_SCOPED_OBJECT bsv_object source;
        if (open_source(self, &names, &source, &unused) == BSV_SUCCESS)
            return BSV_FAIL(error, BSV_INVALID,
                            "its virtual source %s:%s is missing, and the later %s:%s is there",
                            self->last_names.file, self->last_names.path, names.file, names.path);
    }
    return BSV_SUCCESS;
}

static bsv_code note_growing_axis(resolution *self, hid_t target, bsv_error *error) {
    bsv_selection selection;
    const bsv_code code = bsv_selection_of_space(target, &selection, error);
    if (code == BSV_SUCCESS && selection.unlimited_axis >= 0)
        self->grows[selection.unlimited_axis] = true;
    bsv_selection_free(&selection);
    return code;
}

/* Resolves one entry of the dataset's list of mappings, which is a single mapping or a series. */
static bsv_code resolve_entry(resolution *self, size_t index, bsv_error *error) {
    source_names pattern = {"", ""}, names;
    BSV_SCOPED const hid_t target = H5Pget_virtual_vspace(self->creation, index);
    if (target >= 0 && H5Sget_select_type(target) == H5S_SEL_NONE)
        return BSV_SUCCESS;
    BSV_SCOPED const hid_t source = H5Pget_virtual_srcspace(self->creation, index);
    if (target < 0 || source < 0 ||
        H5Pget_virtual_filename(self->creation, index, pattern.file, PATH_MAX - 1) < 0 ||
        H5Pget_virtual_dsetname(self->creation, index, pattern.path, PATH_MAX - 1) < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot list the virtual sources");
    BSV_TRY(note_growing_axis(self, target, error));
    bool is_series = false, is_missing = false;
    for (int64_t member = 0; member == 0 || is_series; member++) {
        bsv_mapping *mapping = NULL;
        BSV_TRY(name_source(&pattern, member, &names, &is_series, error));
        const bsv_code code = resolve_source(self, &names, &is_missing, error);
        if (is_series && is_missing && member > 0)
            return refuse_gap(self, &pattern, member, error);
        BSV_TRY(code);
        BSV_TRY(add_mapping(self, target, source, &mapping, error));
        BSV_TRY(settle_mapping(self, mapping, member, error));
    }
    return BSV_SUCCESS;
}

bsv_code bsv_mapping_fit(bsv_mapping *mapping, const bsv_shape *target, bsv_error *error) {
    BSV_TRY(bsv_selection_fit(&mapping->target, target, error));
    const int64_t count = mapping->target.count;
    if (count != mapping->source.count)
        return BSV_FAIL(error, BSV_INVALID,
                        "its virtual source in %s has %" PRId64 " numbers, and %" PRId64
                        " are mapped from it",
                        mapping->storage->file->name, mapping->source.count, count);
    mapping->first = count > 0 ? bsv_selection_stretch(&mapping->target, 0).position : 0;
    mapping->last = count > 0 ? bsv_selection_stretch(&mapping->target, count - 1).position : -1;
    return BSV_SUCCESS;
}

static bsv_code fit_targets(const resolution *self, bsv_error *error) {
    const bsv_storage *storage = self->storage;
    bsv_shape *shape = &self->description->shape;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!self->grows[axis])
            continue;
        shape->dims[axis] = 0;
        for (int64_t i = 0; i < storage->count; i++)
            shape->dims[axis] =
                bsv_max(shape->dims[axis], bsv_selection_reach(&storage->mappings[i].target, axis));
    }
    BSV_TRY(bsv_check_countable(shape, error));
    int64_t mapped = 0;
    for (int64_t i = 0; i < storage->count; i++) {
        BSV_TRY(bsv_mapping_fit(&storage->mappings[i], shape, error));
        mapped = bsv_add(mapped, storage->mappings[i].target.count);
    }
    self->description->may_be_unwritten |=
        mapped < bsv_shape_count(shape) && !self->passed_down.resolver->unwritten_as_fill;
    return BSV_SUCCESS;
}

static bsv_code combine_marks(const resolution *self, bsv_error *error) {
    bsv_description *own = self->description;
    own->order_is_unclear |=
        self->column_major_sources > 0 && self->column_major_sources < self->sources;
    own->holds_pairs = self->sources_of_pairs > 0;
    if (own->holds_pairs && (self->sources_of_pairs < self->sources || own->shape.rank == 0 ||
                             own->shape.dims[own->shape.rank - 1] != 2))
        return BSV_FAIL(error, BSV_INVALID,
                        "a virtual source is complex, with the two parts on its last axis; then "
                        "all must be, and the virtual dataset must keep that axis");
    return BSV_SUCCESS;
}

static bsv_code resolve(resolution *self, bsv_error *error) {
    size_t entries = 0;
    if (H5Pget_virtual_count(self->creation, &entries) < 0)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot list the virtual sources");
    /* Asking the dataset for its shape would make HDF5 open the sources that can grow. */
    BSV_SCOPED const hid_t space =
        entries > 0 ? H5Pget_virtual_vspace(self->creation, 0) : H5Dget_space(self->dataset->id);
    BSV_TRY(bsv_hdf5_shape(space, &self->description->shape, error));
    for (size_t i = 0; i < entries; i++)
        BSV_TRY(resolve_entry(self, i, error));
    BSV_TRY(fit_targets(self, error));
    return combine_marks(self, error);
}

bsv_code bsv_virtual_resolve(bsv_source_resolver *resolve_one, const bsv_inheritance *own,
                             const bsv_object *dataset, hid_t creation, bsv_storage *storage,
                             bsv_description *description, bsv_error *error) {
    if (own->depth == DEEPEST_NESTING)
        return BSV_FAIL(error, BSV_INVALID, "its virtual sources lead in a circle");
    storage->kind = BSV_STORED_MAPPED;
    description->layout = "virtual";
    resolution self = {
        *own, dataset, creation, storage, .description = description, .resolve_one = resolve_one};
    self.passed_down.depth++;
    const bsv_code code = resolve(&self, error);
    bsv_storage_release(self.last_storage);
    return code;
}
