#include "io/replacement.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "io/hdf5_file.h"
#include "io/writer_marks.h"

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

static H5I_type_t kind_of(hid_t group, const char *name) {
    BSV_SCOPED const hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    return object < 0 ? H5I_BADID : H5Iget_type(object);
}

/* Each stop_at_other_ function is a callback for an HDF5 iteration. It returns 0 to go on, and 1 to
 * stop at something that does not belong in a file of operands. */
static herr_t stop_at_other_part(hid_t group, const char *name, const H5L_info_t *link,
                                 void *unused) {
    static const char *const parts[] = {"indptr", "indices", "data",         "format",  "shape",
                                        "basis",  "points",  "coefficients", "lattice", NULL};
    (void)link, (void)unused;
    return !is_among(name, parts) || kind_of(group, name) != H5I_DATASET;
}

static herr_t stop_at_other_member(hid_t root, const char *name, const H5L_info_t *link,
                                   void *unused) {
    (void)link, (void)unused;
    if (strcmp(name, "sources") == 0 || strcmp(name, "sizes") == 0)
        return !bsv_is_by_batchsolve(root);
    if (!is_among(name, (const char *[]){"A", "B", "b", NULL}))
        return 1;
    return kind_of(root, name) != H5I_DATASET &&
           H5Literate_by_name(root, name, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, stop_at_other_part,
                              NULL, H5P_DEFAULT) != 0;
}

static herr_t stop_at_other_attribute(hid_t root, const char *name, const H5A_info_t *attribute,
                                      void *unused) {
    (void)root, (void)attribute, (void)unused;
    return !is_among(name, (const char *[]){"version", "command", NULL});
}

static bool holds_only_operands(hid_t file) {
    return H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, stop_at_other_member, NULL) == 0 &&
           H5Aiterate_by_name(file, "/", H5_INDEX_NAME, H5_ITER_NATIVE, NULL,
                              stop_at_other_attribute, NULL, H5P_DEFAULT) == 0;
}

bool bsv_is_replaceable(const char *name, bool or_input) {
    struct stat status;
    if (stat(name, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0)
        return true;
    bsv_error unused;
    BSV_SCOPED const hid_t file = bsv_open_hdf5(name, &unused);
    return file >= 0 && (bsv_is_in_output(file) || (or_input && holds_only_operands(file)));
}

/* Copies the access control list of `old`. Returns false if that fails, as the new file may then
 * grant more than the old one did. */
static bool copy_access_list(int descriptor, const char *old) {
    static const char attribute[] = "system.posix_acl_access";
    char list[XATTR_SIZE_MAX];
    const ssize_t bytes = getxattr(old, attribute, list, sizeof list);
    if (bytes >= 0)
        return fsetxattr(descriptor, attribute, list, (size_t)bytes, 0) == 0;
    /* The old file has no list, but the new file may have inherited one from its folder. */
    return fremovexattr(descriptor, attribute) == 0 || errno == ENODATA || errno == ENOTSUP;
}

bsv_code bsv_inherit_access(int descriptor, const char *old, mode_t extra, bsv_error *error) {
    struct stat status;
    if (stat(old, &status) != 0)
        return errno == ENOENT ? BSV_SUCCESS
                               : BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot examine %s", old);
    mode_t mode = (status.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO)) | extra;
    /* If the group or its list cannot be kept, the old group's rights must not pass to others. */
    if (fchown(descriptor, (uid_t)-1, status.st_gid) != 0 || !copy_access_list(descriptor, old))
        mode &= ~(mode_t)S_IRWXG;
    /* Some file systems have no modes, and a colleague's partial file keeps the one it has. */
    if (fchmod(descriptor, mode) != 0 && errno != EPERM && errno != ENOTSUP)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot keep the permissions of %s", old);
    return BSV_SUCCESS;
}
