#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/system.h"
#include "io/matlab.h"
#include "io/posix.h"

enum { STRUCTURE_BYTES = 1 << 16 };   /* ample for the HDF5 metadata and alignment */
enum { LEAST_EARLY_BYTES = 1 << 16 }; /* of a write that goes to the disk before the next sync */

bsv_code bsv_output_name(bsv_output *output, const char *path, bool force, bsv_error *error) {
    *output = (bsv_output){.force = force, .descriptor = -1};
    if (!*path || strlen(path) > PATH_MAX - 32)
        return BSV_FAIL(error, BSV_INVALID, "the name of the output is %s",
                        *path ? "too long" : "empty");
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    snprintf(output->final, sizeof output->final, "%s", path);
    bsv_append(output->partial, sizeof output->partial, "%s.partial", path);
    bsv_append(output->staging, sizeof output->staging, "%s.partial.new", path);
    snprintf(output->folder, sizeof output->folder, "%s", dirname(copy));
    return BSV_SUCCESS;
}

void bsv_output_close(bsv_output *output) {
    if (output->descriptor >= 0)
        close(output->descriptor); /* what matters was synced, and that reported any error */
    output->descriptor = -1;
}

bsv_code bsv_output_check_distinct(const bsv_output *output, const char *input, bsv_error *error) {
    const char *names[] = {output->final, output->partial, output->staging};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (bsv_same_file(names[i], input))
            return BSV_FAIL(error, BSV_INVALID,
                            "%s is the input %s, which is never written to; name another output",
                            names[i], input);
    return BSV_SUCCESS;
}

/* A lock of the open file, so it ends with its job however that ends. Where the file system has
 * no locks, bsv_output_publish still notices a file that was replaced. */
static bool try_lock(int descriptor) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
    if (fcntl(descriptor, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES))
        return true;
    /* On NFS a reader's flock is such a lock too, and is no job. */
    return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_RDLCK;
}

static bsv_code refuse_busy(const bsv_output *output, bsv_error *error) {
    return BSV_FAIL(error, BSV_INVALID, "another job is writing %s", output->partial);
}

static bsv_code check_replaceable(const bsv_output *output, const char *name, bsv_error *error) {
    struct stat status;
    if (lstat(name, &status) != 0)
        return errno == ENOENT ? BSV_SUCCESS
                               : BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot write %s", name);
    if (S_ISLNK(status.st_mode))
        return BSV_FAIL(error, BSV_INVALID,
                        "%s is a symbolic link, which the output would replace; name its target",
                        name);
    if (!S_ISREG(status.st_mode))
        return BSV_FAIL(error, BSV_INVALID, "%s is %s; expected the name of a file to write", name,
                        S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    const int descriptor = open(name, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_len = 1};
    const bool busy =
        descriptor >= 0 && fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    if (descriptor >= 0)
        close(descriptor);
    if (busy)
        return refuse_busy(output, error);
    if (!output->force)
        return BSV_FAIL(
            error, BSV_INVALID, "%s exists; use %s--force to start again and replace it", name,
            output->resumable && name == output->partial ? "--resume to finish it, or " : "");
    return BSV_SUCCESS;
}

static bsv_code check_names(const bsv_output *output, bsv_error *error) {
    BSV_TRY(check_replaceable(output, output->partial, error));
    return check_replaceable(output, output->final, error);
}

static bsv_code check_space(const bsv_output *output, int64_t bytes, bsv_error *error) {
    struct statvfs disk;
    struct rlimit file_size;
    struct stat old;
    if (statvfs(output->folder, &disk) != 0 || getrlimit(RLIMIT_FSIZE, &file_size) != 0)
        return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot write %s", output->final);
    const int64_t needed = bsv_add(bytes, STRUCTURE_BYTES);
    int64_t room = bsv_mul((int64_t)disk.f_bavail, (int64_t)disk.f_frsize);
    if (stat(output->partial, &old) == 0)
        room = bsv_add(room, bsv_mul(old.st_blocks, 512));
    if (disk.f_blocks > 0 && needed > room) /* some file systems report no size at all */
        return BSV_FAIL(
            error, BSV_INVALID,
            "%s needs %s, and the disk has %s free; write it elsewhere, or ask for less",
            output->final, bsv_bytes_text(needed).text, bsv_bytes_text(room).text);
    if (file_size.rlim_cur != RLIM_INFINITY && (rlim_t)needed > file_size.rlim_cur)
        return BSV_FAIL(error, BSV_INVALID, "%s needs %s, and `ulimit -f` allows %s", output->final,
                        bsv_bytes_text(needed).text,
                        bsv_bytes_text((int64_t)file_size.rlim_cur).text);
    return BSV_SUCCESS;
}

bsv_code bsv_output_check(const bsv_output *output, int64_t bytes, bsv_error *error) {
    if (output->final[strlen(output->final) - 1] == '/')
        return BSV_FAIL(error, BSV_INVALID, "%s is a folder; expected the name of a file to write",
                        output->final);
    BSV_TRY(check_names(output, error));
    if (access(output->folder, W_OK | X_OK) != 0)
        return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot write %s in the folder %s", output->final,
                              output->folder);
    return check_space(output, bytes, error);
}

/* Finds a quota or a full disk now instead of hours in. Not every file system can. */
static bsv_code reserve(const bsv_output *output, bsv_error *error) {
    struct stat status;
    if (fstat(output->descriptor, &status) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot examine %s", output->staging);
    if (fallocate(output->descriptor, 0, 0, status.st_size) == 0 || errno == EOPNOTSUPP ||
        errno == ENOSYS || errno == EINVAL)
        return BSV_SUCCESS;
    const bool no_room = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return BSV_FAIL_ERRNO(error, no_room ? BSV_INVALID : BSV_FAILED, "cannot reserve %s for %s",
                          bsv_bytes_text(status.st_size).text, output->final);
}

static bsv_code rename_durably(const bsv_output *output, const char *from, const char *to,
                               bsv_error *error) {
    if (fsync(output->descriptor) != 0 || rename(from, to) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot save %s as %s", from, to);
    /* A folder may be unreadable, and some file systems cannot sync one. */
    const int folder = open(output->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return BSV_SUCCESS;
    const bsv_code code = fsync(folder) == 0 || errno == EINVAL || errno == EOPNOTSUPP
                              ? BSV_SUCCESS
                              : BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot sync %s", output->folder);
    close(folder);
    return code;
}

static bsv_code build(bsv_output *output, const bsv_layout *layout, bsv_error *error) {
    /* Again, now under the lock: another job may have started since the first check. */
    BSV_TRY(check_names(output, error));
    if (unlink(output->partial) != 0 && errno != ENOENT)
        return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot remove %s", output->partial);
    if (bsv_layout_write(output->staging, layout, &output->extents, error))
        return bsv_error_prefix(error, "%s", output->final);
    char header[BSV_MATLAB_HEADER_BYTES];
    bsv_matlab_header(header);
    if (layout->for_matlab && !bsv_write_at(output->descriptor, header, sizeof header, 0))
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot write %s", output->staging);
    BSV_TRY(reserve(output, error));
    return rename_durably(output, output->staging, output->partial, error);
}

static bool is_named(int descriptor, const char *name) {
    struct stat own, named;
    return fstat(descriptor, &own) == 0 && stat(name, &named) == 0 && own.st_dev == named.st_dev &&
           own.st_ino == named.st_ino;
}

bsv_code bsv_output_create(bsv_output *output, const bsv_layout *layout, bsv_error *error) {
    output->descriptor = open(output->staging, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (output->descriptor < 0)
        return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot create %s", output->staging);
    if (!try_lock(output->descriptor) || !is_named(output->descriptor, output->staging))
        return refuse_busy(output, error);
    const bsv_code code = build(output, layout, error);
    if (code != BSV_SUCCESS)
        unlink(output->staging);
    return code;
}

bool bsv_output_exists(const bsv_output *output) {
    return access(output->partial, F_OK) == 0 || access(output->final, F_OK) == 0;
}

/* The processes of a job that was just killed take a moment to go. */
static bool wait_for_lock(int descriptor) {
    for (const double deadline = bsv_seconds() + 3; !try_lock(descriptor); bsv_sleep(0.02))
        if (bsv_seconds() > deadline)
            return false;
    return true;
}

static bsv_code open_if_there(bsv_output *output, const char *name, int mode, bsv_error *error) {
    output->descriptor = open(name, mode | O_NONBLOCK | O_CLOEXEC);
    return output->descriptor >= 0 || errno == ENOENT
               ? BSV_SUCCESS
               : BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot resume %s", name);
}

bsv_code bsv_output_find(bsv_output *output, bool takes_over, bsv_found *found, bsv_error *error) {
    *found = BSV_FOUND_PARTIAL;
    BSV_TRY(open_if_there(output, output->partial, (takes_over ? O_RDWR : O_RDONLY) | O_NOFOLLOW,
                          error));
    if (output->descriptor >= 0) {
        if (takes_over &&
            !(wait_for_lock(output->descriptor) && is_named(output->descriptor, output->partial)))
            return refuse_busy(output, error);
    } else {
        BSV_TRY(open_if_there(output, output->final, O_RDONLY, error));
        *found = output->descriptor >= 0 ? BSV_FOUND_FINISHED : BSV_FOUND_NOTHING;
    }
    struct stat status;
    if (output->descriptor >= 0 &&
        (fstat(output->descriptor, &status) != 0 || !S_ISREG(status.st_mode)))
        return BSV_FAIL(error, BSV_INVALID, "cannot resume %s: it is not a regular file",
                        *found == BSV_FOUND_PARTIAL ? output->partial : output->final);
    return BSV_SUCCESS;
}

bsv_code bsv_output_continue(bsv_output *output, bool was_forced, bsv_error *error) {
    output->force = was_forced;
    if (!was_forced && access(output->final, F_OK) == 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s has appeared since, and would be replaced; move it away",
                        output->final);
    return BSV_SUCCESS;
}

const char *bsv_output_incoherent_system(const bsv_output *output) {
    static const struct {
        uint32_t magic;
        const char *name;
    } systems[] = {{NFS_SUPER_MAGIC, "NFS"}, {0xFF534D42, "SMB"}, {0xFE534D42, "SMB"},
                   {AFS_SUPER_MAGIC, "AFS"}, {V9FS_MAGIC, "9P"},  {0x65735546, "FUSE"}};
    struct statfs disk;
    if (fstatfs(output->descriptor, &disk) != 0)
        return "an unknown file system";
    for (size_t i = 0; i < sizeof systems / sizeof *systems; i++)
        if ((uint32_t)disk.f_type == systems[i].magic)
            return systems[i].name;
    return NULL;
}

bsv_code bsv_output_join(bsv_output *output, bsv_error *error) {
    output->descriptor = open(output->partial, O_RDWR | O_CLOEXEC);
    return output->descriptor >= 0
               ? BSV_SUCCESS
               : BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot open %s", output->partial);
}

bsv_code bsv_output_write_bytes(const bsv_output *output, int dataset, int64_t offset,
                                int64_t bytes, const void *data, bsv_error *error) {
    offset += output->extents.offset[dataset];
    if (!bsv_write_at(output->descriptor, data, bytes, offset))
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot write %s", output->partial);
    /* Only a hint, which keeps the disk busy from the start; the sync reports any error. */
    if (bytes >= LEAST_EARLY_BYTES)
        sync_file_range(output->descriptor, offset, bytes, SYNC_FILE_RANGE_WRITE);
    return BSV_SUCCESS;
}

bsv_code bsv_output_write(const bsv_output *output, int dataset, int64_t first, int64_t count,
                          const void *data, bsv_error *error) {
    const int64_t item_bytes = output->extents.item_bytes[dataset];
    return bsv_output_write_bytes(output, dataset, first * item_bytes, count * item_bytes, data,
                                  error);
}

bsv_code bsv_output_read(const bsv_output *output, int dataset, int64_t first, int64_t count,
                         void *data, bsv_error *error) {
    const int64_t item_bytes = output->extents.item_bytes[dataset];
    if (!bsv_read_at(output->descriptor, data, count * item_bytes,
                     output->extents.offset[dataset] + first * item_bytes))
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read %s", output->partial);
    return BSV_SUCCESS;
}

bsv_code bsv_output_sync(const bsv_output *output, bsv_error *error) {
    if (fdatasync(output->descriptor) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot write %s", output->partial);
    return BSV_SUCCESS;
}

static bsv_code check_still_there(const bsv_output *output, bsv_error *error) {
    if (!is_named(output->descriptor, output->partial))
        return BSV_FAIL(error, BSV_FAILED, "%s was removed or replaced while the job ran",
                        output->partial);
    return BSV_SUCCESS;
}

bsv_code bsv_output_update(const bsv_output *output, const bsv_attribute *attributes, int count,
                           bsv_error *error) {
    BSV_TRY(check_still_there(output, error));
    if (bsv_layout_update(output->partial, attributes, count, error))
        return bsv_error_prefix(error, "%s", output->partial);
    return BSV_SUCCESS;
}

bsv_code bsv_output_publish(const bsv_output *output, bsv_error *error) {
    BSV_TRY(check_still_there(output, error));
    if (!output->force && access(output->final, F_OK) == 0)
        return BSV_FAIL(error, BSV_FAILED,
                        "%s appeared while the job ran and is left alone; the complete results are "
                        "in %s",
                        output->final, output->partial);
    return rename_durably(output, output->partial, output->final, error);
}

void bsv_output_discard(const bsv_output *output) {
    if (is_named(output->descriptor, output->partial))
        unlink(output->partial);
}
