/* Resolves a virtual dataset into mappings, as HDF5's manual defines them under H5Pset_virtual. */
#pragma once

#include "io/storage.h"

/* The type of bsv_storage_resolve, which is passed in to resolve each source. A source may itself
 * be virtual. */
typedef bsv_code bsv_source_resolver(const bsv_inheritance *from, const bsv_object *dataset,
                                     bsv_storage **storage, bsv_description *description,
                                     bsv_error *error);

/* Fills the mappings of `storage` for a virtual `dataset`, whose creation property list is
 * `creation`. It also fills in `description` with the shape, and with what the sources say about
 * their order, complex pairs and unwritten parts. `own` is passed down to the sources. Only one
 * source is open at a time. */
bsv_code bsv_virtual_resolve(bsv_source_resolver *resolve_one, const bsv_inheritance *own,
                             const bsv_object *dataset, hid_t creation, bsv_storage *storage,
                             bsv_description *description, bsv_error *error);

/* Fits the target of a mapping to the shape `target`, and sets the mapping's `first` and `last`.
 * Its source must be fitted already. Fails if the two select different numbers of elements. */
bsv_code bsv_mapping_fit(bsv_mapping *mapping, const bsv_shape *target, bsv_error *error);
