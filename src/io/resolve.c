#include "io/resolve.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"
#include "io/chunks.h"
#include "io/contained.h"
#include "io/dimensions.h"
#include "io/element.h"
#include "io/lzf_filter.h"
#include "io/raw_files.h"
#include "io/virtual.h"
#include "io/writer_marks.h"

/* One dataset while it is resolved. */
typedef struct {
    const bsv_object *dataset;
    hid_t creation, stored_type;
    bsv_element element;
    bsv_inheritance own; /* with the dataset's attributes added */
    bsv_storage *storage;
    bsv_description *description;
} resolution;

static bsv_code make_storage(const bsv_file *file, bsv_storage **storage, bsv_error *error) {
    *storage = malloc(sizeof **storage);
    if (!*storage)
        return BSV_OUT_OF_MEMORY(error);
    **storage = (bsv_storage){.holders = 1, .file = file, .unwritten = {NAN, NAN}};
    return BSV_SUCCESS;
}

/* Makes the fill value mark gaps, so that unwritten numbers show even in storage that was
 * allocated. A fill value of 0 is not used, as it cannot be told from data. Nor is that of a
 * virtual dataset, which does not appear in its sources. */
static bsv_code take_fill_value(resolution *self, bool is_virtual, bsv_error *error) {
    const bsv_type type = self->element.type;
    H5D_fill_value_t state = H5D_FILL_VALUE_ERROR;
    union {
        float as_single[2];
        double as_double[2];
    } stored = {.as_double = {0, 0}};
    if (H5Pfill_value_defined(self->creation, &state) < 0 ||
        (state == H5D_FILL_VALUE_USER_DEFINED &&
         H5Pget_fill_value(self->creation, self->element.memory_type, &stored) < 0))
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the fill value");
    const double fill[] = {bsv_load_real(type, &stored, 0), bsv_load_real(type, &stored, 1)};
    if (self->own.resolver->unwritten_as_fill) {
        memcpy(self->storage->unwritten, fill, sizeof fill);
        return BSV_SUCCESS;
    }
    if (is_virtual || (fill[0] == 0 && fill[1] == 0))
        return BSV_SUCCESS;
    self->description->may_be_unwritten = true;
    return bsv_decoding_add_mark(&self->own.decoding, type, fill[0], fill[1], error);
}

static bsv_code check_filters(hid_t creation, bsv_error *error) {
    const int filters = H5Pget_nfilters(creation);
    for (int i = 0; i < filters; i++) {
        char name[64] = "";
        size_t values = 0;
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, &values, NULL, sizeof name, name, NULL);
        if (filter == BSV_LZF_FILTER && H5Zfilter_avail(filter) <= 0)
            return BSV_FAIL(error, BSV_INVALID,
                            "it needs the HDF5 filter lzf, and this batchsolve was built without "
                            "liblzf; install that and build again, or save the data with gzip");
        if (filter < 0 || H5Zfilter_avail(filter) <= 0)
            return BSV_FAIL(error, BSV_INVALID,
                            "it needs the HDF5 filter %d (%s), which is not installed; point "
                            "HDF5_PLUGIN_PATH at its plugin, or save the data with gzip",
                            filter, name);
    }
    return BSV_SUCCESS;
}

static bsv_code leave_to_hdf5(resolution *self, bsv_error *error) {
    self->storage->kind = BSV_STORED_FOR_HDF5;
    self->storage->path = strdup(self->dataset->path);
    return self->storage->path ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
}

static bsv_code resolve_chunked(resolution *self, bsv_error *error) {
    bsv_description *description = self->description;
    bsv_shape chunk;
    bool lacks_chunks = false;
    BSV_TRY(check_filters(self->creation, error));
    BSV_TRY(bsv_chunk_shape(self->creation, &chunk, error));
    BSV_TRY(bsv_lacks_chunks(self->dataset->id, &description->shape, &chunk, &lacks_chunks, error));
    self->storage->lacks_chunks = lacks_chunks && !self->own.resolver->unwritten_as_fill;
    description->may_be_unwritten |= self->storage->lacks_chunks;
    description->chunk_rows = chunk.dims[0];
    description->layout =
        H5Pget_nfilters(self->creation) > 0 ? "chunked and compressed" : "chunked";
    return leave_to_hdf5(self, error);
}

static bsv_code resolve_stored(resolution *self, H5D_layout_t layout, bsv_error *error) {
    const hid_t dataset = self->dataset->id;
    bsv_description *description = self->description;
    BSV_SCOPED const hid_t space = H5Dget_space(dataset);
    BSV_TRY(bsv_hdf5_shape(space, &description->shape, error));
    if (self->dataset->file->container)
        return bsv_contained_resolve(self->dataset, self->storage, description, error);
    if (layout == H5D_CHUNKED)
        return resolve_chunked(self, error);
    const int64_t count = bsv_shape_count(&description->shape);
    if (H5Pget_external_count(self->creation) > 0)
        return bsv_raw_files_resolve(&self->own.resolver->files, self->dataset, self->creation,
                                     count, self->storage, error);
    if (H5Dget_storage_size(dataset) == 0) {
        description->may_be_unwritten |= count > 0 && !self->own.resolver->unwritten_as_fill;
        return BSV_SUCCESS;
    }
    const haddr_t offset = layout == H5D_CONTIGUOUS ? H5Dget_offset(dataset) : HADDR_UNDEF;
    if (offset == HADDR_UNDEF || !self->element.is_native)
        return leave_to_hdf5(self, error);
    self->storage->kind = BSV_STORED_FLAT;
    self->storage->offset = (int64_t)offset;
    return BSV_SUCCESS;
}

static bsv_code keep_decoding(const resolution *self, bsv_storage *storage, bsv_error *error) {
    if (!bsv_decoding_applies(&self->own.decoding))
        return BSV_SUCCESS;
    storage->decoding = malloc(sizeof *storage->decoding);
    if (!storage->decoding)
        return BSV_OUT_OF_MEMORY(error);
    *storage->decoding = self->own.decoding;
    return BSV_SUCCESS;
}

/* A netCDF variable with fewer records than its dimension is mapped into the start of the whole. */
static bsv_code add_missing_records(resolution *self, bsv_error *error) {
    bsv_description *description = self->description;
    const bsv_shape stored = description->shape;
    bsv_take_dimension_lengths(self->dataset->id, &description->shape);
    if (bsv_shape_equal(&stored, &description->shape))
        return BSV_SUCCESS;
    BSV_TRY(bsv_check_countable(&description->shape, error));
    description->may_be_unwritten |= !self->own.resolver->unwritten_as_fill;
    bsv_storage *written = self->storage, *whole = NULL;
    BSV_TRY(make_storage(written->file, &whole, error));
    bsv_mapping *mapping = calloc(1, sizeof *mapping);
    if (!mapping) {
        bsv_storage_release(whole);
        return BSV_OUT_OF_MEMORY(error);
    }
    memcpy(whole->unwritten, written->unwritten, sizeof whole->unwritten);
    whole->kind = BSV_STORED_MAPPED;
    whole->count = 1;
    whole->mappings = mapping;
    mapping->storage = written;
    self->storage = whole;
    BSV_TRY(bsv_selection_of_box(&stored, &mapping->source, error));
    BSV_TRY(bsv_selection_fit(&mapping->source, &stored, error));
    BSV_TRY(bsv_selection_of_box(&stored, &mapping->target, error));
    BSV_TRY(bsv_mapping_fit(mapping, &description->shape, error));
    return keep_decoding(self, whole, error);
}

static bsv_code resolve(resolution *self, bsv_error *error) {
    const bsv_object *dataset = self->dataset;
    bsv_description *description = self->description;
    const H5D_layout_t layout = H5Pget_layout(self->creation);
    if (self->stored_type < 0 || layout == H5D_LAYOUT_ERROR)
        return BSV_FAIL_HDF5(error, BSV_INVALID, "cannot read the datatype and the layout");
    BSV_TRY(bsv_element_of(self->stored_type, self->own.type, &self->element, error));
    description->type = self->element.type;
    self->own.type = &description->type;
    BSV_TRY(
        bsv_decoding_add_attributes(&self->own.decoding, dataset->id, description->type, error));
    BSV_TRY(make_storage(dataset->file, &self->storage, error));
    BSV_TRY(take_fill_value(self, layout == H5D_VIRTUAL, error));
    BSV_TRY(keep_decoding(self, self->storage, error));
    dataset->file->is_by_batchsolve = bsv_is_by_batchsolve(dataset->id);
    if (layout == H5D_VIRTUAL) {
        BSV_TRY(bsv_virtual_resolve(bsv_storage_resolve, &self->own, dataset, self->creation,
                                    self->storage, description, error));
    } else {
        BSV_TRY(resolve_stored(self, layout, error));
        BSV_TRY(add_missing_records(self, error));
    }
    const char *writer = bsv_column_major_writer(dataset);
    if (writer) {
        description->column_major = writer;
        description->order_is_unclear = false;
    }
    description->holds_pairs |= !bsv_type_is_complex(description->type) &&
                                bsv_holds_pairs(dataset->id, &description->shape);
    return BSV_SUCCESS;
}

bsv_code bsv_storage_resolve(const bsv_inheritance *from, const bsv_object *dataset,
                             bsv_storage **storage, bsv_description *description,
                             bsv_error *error) {
    *description = (bsv_description){.chunk_rows = 1, .layout = "contiguous"};
    *storage = NULL;
    if (H5Iget_type(dataset->id) != H5I_DATASET)
        return BSV_FAIL(error, BSV_INVALID, "it is not a dataset");
    BSV_SCOPED const hid_t creation = H5Dget_create_plist(dataset->id);
    BSV_SCOPED const hid_t stored_type = H5Dget_type(dataset->id);
    resolution self = {dataset, creation, stored_type, .own = *from, .description = description};
    const bsv_code code = resolve(&self, error);
    bsv_hdf5_release(&self.element.memory_type);
    *storage = self.storage;
    return code;
}
