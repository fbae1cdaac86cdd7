#include "io/hdf5_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/posix.h"
#include "base/size.h"
#include "formats/foreign.h"

static bsv_code explain_other_format(const char *name, int64_t bytes, bsv_error *error) {
    char start[BSV_TELLING_BYTES + 1] = "";
    const int64_t length = bsv_min(bytes, BSV_TELLING_BYTES);
    const int descriptor = open(name, O_RDONLY | O_CLOEXEC);
    const bool is_read = descriptor >= 0 && bsv_read_at(descriptor, start, length, 0);
    if (!is_read)
        bsv_error_set_errno(error, BSV_INVALID, "cannot read %s", name);
    if (descriptor >= 0)
        close(descriptor);
    if (!is_read)
        return BSV_INVALID;
    const char *format = bsv_foreign_format(start, length);
    if (format)
        return BSV_FAIL(error, BSV_INVALID, "%s is not an HDF5 file; it is %s", name, format);
    const char *ending = strrchr(name, '.');
    const bool is_by_matlab =
        strstr(start, "# Created by Octave") == start || (ending && strcmp(ending, ".mat") == 0);
    return BSV_FAIL(error, BSV_INVALID, "%s is not an HDF5 file; %s", name,
                    is_by_matlab ? "in MATLAB or Octave, save it with -v7"
                                 : "`batchsolve import` reads text and Matrix Market files");
}

static bsv_code explain_unopened(const char *name, int64_t bytes, bsv_error *error) {
    bsv_error_set(error, BSV_INVALID, "cannot open %s", name);
    const char *cause = error->message + strlen(error->message);
    bsv_hdf5_append_cause(error);
    if (strstr(cause, "truncated file"))
        return BSV_FAIL(error, BSV_INVALID,
                        "%s is truncated: it is shorter than its HDF5 header says; copy or write "
                        "it again",
                        name);
    if (strstr(cause, "file signature not found"))
        return explain_other_format(name, bytes, error);
    return BSV_INVALID;
}

hid_t bsv_open_hdf5(const char *name, bsv_error *error) {
    struct stat status;
    if (stat(name, &status) != 0) {
        bsv_error_set_errno(error, BSV_INVALID, "cannot open %s", name);
        return H5I_INVALID_HID;
    }
    if (!S_ISREG(status.st_mode)) { /* opening a pipe would wait for its writer */
        bsv_error_set(
            error, BSV_INVALID, "%s is %s", name,
            S_ISDIR(status.st_mode)
                ? "a folder; expected an HDF5 file, or a pattern such as 'FOLDER/*.h5' for many"
                : "not a regular file; expected an HDF5 file");
        return H5I_INVALID_HID;
    }
    /* The sec2 driver is used whatever HDF5_DRIVER says, because its handle is a file
     * descriptor. */
    BSV_SCOPED const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    const hid_t file =
        H5Pset_fapl_sec2(access) < 0 ? H5I_INVALID_HID : H5Fopen(name, H5F_ACC_RDONLY, access);
    if (file < 0)
        explain_unopened(name, status.st_size, error);
    return file;
}

bsv_code bsv_hdf5_descriptor(hid_t object, int *descriptor, bsv_error *error) {
    BSV_SCOPED const hid_t file = H5Iget_file_id(object);
    void *handle = NULL;
    if (H5Fget_vfd_handle(file, H5P_DEFAULT, &handle) < 0 || !handle)
        return BSV_FAIL_HDF5(error, BSV_FAILED, "cannot get a file's descriptor from HDF5");
    *descriptor = *(int *)handle;
    return BSV_SUCCESS;
}

hid_t bsv_open_stamped_hdf5(const bsv_file *file, bsv_error *error) {
    const hid_t opened = bsv_open_hdf5(file->name, error);
    int descriptor = -1;
    if (opened < 0 || (!bsv_hdf5_descriptor(opened, &descriptor, error) &&
                       !bsv_file_check(file, descriptor, error)))
        return opened;
    bsv_hdf5_release(&opened);
    return H5I_INVALID_HID;
}
