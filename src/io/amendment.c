#include "io/amendment.h"

#include <hdf5_hl.h>
#include <string.h>

#include "io/attach.h"
#include "io/catalog_group.h"
#include "io/coordinates.h"
#include "io/hdf5_file.h"
#include "io/lists.h"

static bool remove_member(hid_t file, const char *name) {
    return !bsv_hdf5_exists(file, name) || H5Ldelete(file, name, H5P_DEFAULT) >= 0;
}

static bool remove_attribute(hid_t object, const char *name) {
    return H5Aexists(object, name) == 0 || H5Adelete(object, name) >= 0;
}

/* /redone is a dimension, as netCDF wants one for every axis. */
static bool write_redone(hid_t file, const bsv_redone *redone, bool for_matlab) {
    const bsv_list items = {BSV_LIST_OF_INTEGERS, redone->count, .values = redone->items},
                   runs = {BSV_LIST_OF_INTEGERS, redone->count, .values = redone->runs};
    if (!remove_member(file, "redone") || !remove_member(file, "redone_by") ||
        !bsv_list_write(file, "redone", &items, for_matlab) ||
        !bsv_list_write(file, "redone_by", &runs, for_matlab))
        return false;
    BSV_SCOPED const hid_t scale = H5Dopen2(file, "redone", H5P_DEFAULT),
                           by = H5Dopen2(file, "redone_by", H5P_DEFAULT);
    return for_matlab ||
           (H5DSset_scale(scale, "redone") >= 0 && H5DSattach_scale(by, scale, 0) >= 0);
}

/* References to dimensions mean nothing in another file. */
static herr_t carry_member(hid_t old, const char *name, const H5L_info_t *link, void *context) {
    const hid_t file = *(const hid_t *)context;
    if (strcmp(name, "redone") == 0 || strcmp(name, "redone_by") == 0 ||
        (link->type != H5L_TYPE_HARD && H5Oexists_by_name(old, name, H5P_DEFAULT) <= 0))
        return 0;
    const bool is_new = !bsv_hdf5_exists(file, name);
    if (is_new && H5Ocopy(old, name, file, name, H5P_DEFAULT, H5P_DEFAULT) < 0)
        return -1;
    BSV_SCOPED const hid_t from = H5Oopen(old, name, H5P_DEFAULT),
                           to = H5Oopen(file, name, H5P_DEFAULT);
    const bool is_done =
        is_new ? remove_attribute(to, "DIMENSION_LIST") && remove_attribute(to, "REFERENCE_LIST")
               : H5Aexists(from, "MATLAB_empty") > 0 || bsv_copy_attributes(from, to);
    if (is_done && !is_new && strcmp(name, "sources") == 0 && H5Iget_type(from) == H5I_GROUP)
        return H5Literate(from, H5_INDEX_NAME, H5_ITER_INC, NULL, carry_member, &(hid_t){to});
    return is_done ? 0 : -1;
}

static bool carry_over(hid_t file, const char *predecessor) {
    bsv_error unused;
    BSV_SCOPED const hid_t old = bsv_open_hdf5(predecessor, &unused);
    return H5Literate(old, H5_INDEX_NAME, H5_ITER_INC, NULL, carry_member, &file) >= 0 &&
           bsv_copy_attributes(old, file);
}

static bool amend(hid_t file, const bsv_amendment *amendment) {
    for (int i = 0; i < amendment->attribute_count; i++)
        if (!remove_attribute(file, amendment->attributes[i].name) ||
            !bsv_attach(file, &amendment->attributes[i]))
            return false;
    if (amendment->catalog && (!remove_member(file, "sources") ||
                               !bsv_catalog_write(file, amendment->catalog, amendment->for_matlab)))
        return false;
    if (amendment->redone && amendment->redone->count > 0 &&
        !write_redone(file, amendment->redone, amendment->for_matlab))
        return false;
    if (amendment->labels && !amendment->for_matlab && !bsv_label_merged(file, amendment->labels))
        return false;
    return !amendment->predecessor || carry_over(file, amendment->predecessor);
}

bsv_code bsv_amend(const bsv_output *output, const bsv_amendment *amendment, bsv_error *error) {
    if (!bsv_output_is_staged(output))
        return BSV_FAIL(error, BSV_FAILED, "%s was removed or replaced while it was written",
                        output->staging);
    const hid_t file = H5Fopen(output->staging, H5F_ACC_RDWR, H5P_DEFAULT);
    const bool is_done = file >= 0 && amend(file, amendment);
    const bsv_code code =
        is_done ? BSV_SUCCESS
                : BSV_FAIL_HDF5(error, BSV_FAILED, "cannot complete %s", output->staging);
    if (file >= 0 && H5Fclose(file) < 0 && is_done)
        return BSV_FAIL_HDF5(error, BSV_FAILED, "cannot complete %s", output->staging);
    return code;
}
