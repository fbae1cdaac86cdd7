#include "io/replacement.h"

#include <errno.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "io/hdf5_file.h"
#include "io/writer_marks.h"

static int64_t count_members(hid_t file, const char *const *names) {
    int64_t count = 0;
    for (; *names; names++)
        count += bsv_hdf5_exists(file, *names);
    return count;
}

static bool holds_only_operands(hid_t file) {
    H5G_info_t root;
    const int64_t operands = count_members(file, (const char *[]){"A", "B", "b", NULL});
    const bool lists_sources = bsv_is_by_batchsolve(file) && bsv_hdf5_exists(file, "sources");
    return H5Gget_info(file, &root) >= 0 && (int64_t)root.nlinks == operands + lists_sources;
}

bool bsv_is_replaceable(const char *name, bool or_input) {
    struct stat status;
    if (stat(name, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0)
        return true;
    bsv_error unused;
    BSV_SCOPED const hid_t file = bsv_open_hdf5(name, &unused);
    return file >= 0 && (bsv_is_in_output(file) || (or_input && holds_only_operands(file)));
}

/* False if the file may now grant more than the old one did. */
static bool copy_access_list(int descriptor, const char *old) {
    static const char attribute[] = "system.posix_acl_access";
    char list[XATTR_SIZE_MAX];
    const ssize_t bytes = getxattr(old, attribute, list, sizeof list);
    if (bytes >= 0)
        return fsetxattr(descriptor, attribute, list, (size_t)bytes, 0) == 0;
    /* The new file may have one from its folder. */
    return fremovexattr(descriptor, attribute) == 0 || errno == ENODATA || errno == ENOTSUP;
}

bsv_code bsv_inherit_access(int descriptor, const char *old, mode_t extra, bsv_error *error) {
    struct stat status;
    if (stat(old, &status) != 0)
        return errno == ENOENT ? BSV_SUCCESS
                               : BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot examine %s", old);
    mode_t mode = (status.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO)) | extra;
    /* What the old group could do is not for another group. */
    if (fchown(descriptor, (uid_t)-1, status.st_gid) != 0 || !copy_access_list(descriptor, old))
        mode &= ~(mode_t)S_IRWXG;
    /* Some file systems have no modes, and a colleague's partial file keeps the one it has. */
    if (fchmod(descriptor, mode) != 0 && errno != EPERM && errno != ENOTSUP)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot keep the permissions of %s", old);
    return BSV_SUCCESS;
}
