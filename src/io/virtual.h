/* Resolves a virtual dataset into mappings, as HDF5's manual defines them under H5Pset_virtual. */
#pragma once

#include "io/storage.h"

/* Resolves one source, which may be virtual in its turn. It is bsv_storage_resolve. */
typedef bsv_code bsv_source_resolver(const bsv_inheritance *from, const bsv_object *dataset,
                                     bsv_storage **storage, bsv_description *description,
                                     bsv_error *error);

/* Fills the mappings of `storage`, and the shape and the sources' marks of `description`. Only one
 * source is open at a time. */
bsv_code bsv_virtual_resolve(bsv_source_resolver *resolve_one, const bsv_inheritance *own,
                             const bsv_object *dataset, hid_t creation, bsv_storage *storage,
                             bsv_description *description, bsv_error *error);

/* Completes a mapping whose source is fitted already, for a target of that shape. */
bsv_code bsv_mapping_fit(bsv_mapping *mapping, const bsv_shape *target, bsv_error *error);
