#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/posix.h"
#include "base/system.h"
#include "io/labels.h"
#include "io/matlab.h"
#include "io/replacement.h"

enum { STRUCTURE_BYTES = 1 << 16 }; /* ample for the HDF5 metadata and alignment */
/* A write of this size is sent to the disk at once, without waiting for the next sync. */
enum { LEAST_EARLY_BYTES = 1 << 16 };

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

/* Takes the job's lock, and returns false if another job has it. The lock belongs to the open file,
 * so it ends with its job, however that ends. Where the file system has no locks,
 * bsv_output_publish still notices a file that was replaced. */
static bool try_lock(int descriptor) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
    if (fcntl(descriptor, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES))
        return true;
    /* On NFS, a reader's flock shows as a read lock here, and does not mean that a job is
     * running. */
    return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_RDLCK;
}

static bsv_code refuse_busy(const bsv_output *output, bsv_error *error) {
    return BSV_FAIL(error, BSV_INVALID, "another job is writing %s", output->partial);
}

static bool is_locked(const char *name) {
    const int descriptor = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_len = 1};
    if (descriptor < 0)
        return false;
    const bool has_holder = fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(descriptor);
    return has_holder;
}

static bool writes_input(const bsv_output *output) {
    return !output->resumable && !output->is_derived;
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
    if (is_locked(name))
        return refuse_busy(output, error);
    if (!bsv_is_replaceable(name, writes_input(output)))
        return BSV_FAIL(
            error, BSV_INVALID,
            "%s exists and %s, so not even --force replaces it; name another output, or "
            "remove that file",
            name,
            writes_input(output) ? "holds other things than operands"
                                 : "is not an output of batchsolve");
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
    const bool has_old_partial = access(output->partial, F_OK) == 0;
    if (stat(output->staging, &old) == 0)
        room = bsv_add(room, bsv_mul(old.st_blocks, 512));
    if (disk.f_blocks > 0 && needed > room) /* some file systems report no size at all */
        return BSV_FAIL(
            error, BSV_INVALID,
            "%s needs %s, and the disk has %s free; %swrite it elsewhere, or ask for less",
            output->final, bsv_bytes_text(needed).text, bsv_bytes_text(room).text,
            has_old_partial ? "remove the old partial file, " : "");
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

/* Allocates the file's space, so that a quota or a full disk shows now instead of hours later. Not
 * every file system can do that. */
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

static bool is_named(int descriptor, const char *name) {
    struct stat own, named;
    return fstat(descriptor, &own) == 0 && stat(name, &named) == 0 && own.st_dev == named.st_dev &&
           own.st_ino == named.st_ino;
}

bool bsv_output_is_staged(const bsv_output *output) {
    return is_named(output->descriptor, output->staging);
}

bsv_code bsv_output_promote(const bsv_output *output, bsv_error *error) {
    if (!bsv_output_is_staged(output))
        return BSV_SUCCESS;
    const bsv_code code = rename_durably(output, output->staging, output->partial, error);
    const bool another_rank_did = errno == ENOENT && is_named(output->descriptor, output->partial);
    return another_rank_did ? BSV_SUCCESS : code;
}

int64_t bsv_output_bytes(const bsv_output *output) {
    struct stat status;
    return fstat(output->descriptor, &status) == 0 ? status.st_size : 0;
}

/* Removes the staging file of a killed job. It holds no results, and reusing it would pass its mode
 * on to the new file. */
static bsv_code remove_stale_staging(const bsv_output *output, bsv_error *error) {
    const int descriptor = open(output->staging, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ENOENT
                   ? BSV_SUCCESS
                   : BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot create %s", output->staging);
    bsv_code code = BSV_SUCCESS;
    if (!try_lock(descriptor) || !is_named(descriptor, output->staging))
        code = refuse_busy(output, error);
    else if (unlink(output->staging) != 0)
        code = BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot remove %s", output->staging);
    close(descriptor);
    return code;
}

/* `old` is the file that this one is to replace, or NULL. */
static bsv_code build(bsv_output *output, const bsv_layout *layout, const char *old,
                      bsv_error *error) {
    if (old)
        BSV_TRY(bsv_inherit_access(output->descriptor, old, S_IRUSR | S_IWUSR, error));
    if (bsv_layout_write(output->staging, layout, &output->extents, error) ||
        (layout->labelling && bsv_label_output(output->staging, layout->labelling, error)))
        return bsv_error_prefix(error, "%s", output->final);
    char header[BSV_MATLAB_HEADER_BYTES];
    bsv_matlab_header(header);
    if (layout->for_matlab && !bsv_write_at(output->descriptor, header, sizeof header, 0))
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot write %s", output->staging);
    if (!output->is_mostly_empty)
        BSV_TRY(reserve(output, error));
    if (output->resumable && access(output->partial, F_OK) != 0)
        return bsv_output_promote(output, error);
    return BSV_SUCCESS;
}

/* Creates and locks the file under its staging name. `old` is as for `build`. */
static bsv_code open_staging(bsv_output *output, const char *old, bsv_error *error) {
    BSV_TRY(remove_stale_staging(output, error));
    output->descriptor =
        open(output->staging, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    if (output->descriptor < 0)
        return errno == EEXIST
                   ? refuse_busy(output, error)
                   : BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot create %s", output->staging);
    if (!try_lock(output->descriptor) || !bsv_output_is_staged(output)) {
        bsv_output_close(output);
        return refuse_busy(output, error);
    }
    return BSV_SUCCESS;
}

bsv_code bsv_output_create(bsv_output *output, const bsv_layout *layout, bsv_error *error) {
    const char *old = output->access_model;
    if (!old && bsv_output_exists(output))
        old = access(output->final, F_OK) == 0 ? output->final : output->partial;
    BSV_TRY(open_staging(output, old, error));
    /* The names are checked again under the lock, as another job may have started meanwhile. */
    if (check_names(output, error) == BSV_SUCCESS &&
        build(output, layout, old, error) == BSV_SUCCESS)
        return BSV_SUCCESS;
    bsv_output_discard(output);
    return error->code;
}

static bsv_code copy_final(const bsv_output *output, bsv_error *error) {
    BSV_TRY(bsv_inherit_access(output->descriptor, output->final, S_IRUSR | S_IWUSR, error));
    const int source = open(output->final, O_RDONLY | O_CLOEXEC);
    ssize_t copied = source < 0 ? -1 : 1;
    while (copied > 0 || (copied < 0 && source >= 0 && errno == EINTR))
        copied = sendfile(output->descriptor, source, NULL, BSV_GIB);
    const bsv_code code = copied == 0 ? BSV_SUCCESS
                                      : BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot copy %s to %s",
                                                       output->final, output->staging);
    if (source >= 0)
        close(source);
    return code;
}

bsv_code bsv_output_create_copy(bsv_output *output, const bsv_layout *layout, bsv_error *error) {
    BSV_TRY(open_staging(output, output->final, error));
    if (check_names(output, error) == BSV_SUCCESS && copy_final(output, error) == BSV_SUCCESS &&
        bsv_layout_locate(output->staging, layout, &output->extents, error) == BSV_SUCCESS)
        return BSV_SUCCESS;
    bsv_output_discard(output);
    return error->code;
}

bsv_code bsv_output_create_successor(const bsv_output *output, const bsv_layout *layout,
                                     bsv_output *successor, bsv_error *error) {
    *successor = *output;
    successor->descriptor = -1;
    BSV_TRY(bsv_output_promote(output, error));
    if (!is_named(output->descriptor, output->partial))
        return BSV_FAIL(error, BSV_FAILED, "%s was removed or replaced while the job ran",
                        output->partial);
    BSV_TRY(open_staging(successor, output->partial, error));
    return build(successor, layout, output->partial, error);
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
        if (takes_over) /* this fails if a job with --force is about to replace the file */
            BSV_TRY(remove_stale_staging(output, error));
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
    if (access(output->final, F_OK) == 0 &&
        !(was_forced && bsv_is_replaceable(output->final, false)))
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

bsv_code bsv_output_join(bsv_output *output, const char *name, bsv_error *error) {
    output->descriptor = open(name, O_RDWR | O_CLOEXEC);
    return output->descriptor >= 0 ? BSV_SUCCESS
                                   : BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot open %s", name);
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

bsv_code bsv_output_read_bytes(const bsv_output *output, int dataset, int64_t offset, int64_t bytes,
                               void *data, bsv_error *error) {
    if (!bsv_read_at(output->descriptor, data, bytes, output->extents.offset[dataset] + offset))
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read %s", output->partial);
    return BSV_SUCCESS;
}

bsv_code bsv_output_read(const bsv_output *output, int dataset, int64_t first, int64_t count,
                         void *data, bsv_error *error) {
    const int64_t item_bytes = output->extents.item_bytes[dataset];
    return bsv_output_read_bytes(output, dataset, first * item_bytes, count * item_bytes, data,
                                 error);
}

bsv_code bsv_output_sync(const bsv_output *output, bsv_error *error) {
    if (fdatasync(output->descriptor) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot write %s", output->partial);
    return BSV_SUCCESS;
}

static bsv_code find_name(const bsv_output *output, const char **name, bsv_error *error) {
    *name = bsv_output_is_staged(output) ? output->staging : output->partial;
    if (!is_named(output->descriptor, *name))
        return BSV_FAIL(error, BSV_FAILED, "%s was removed or replaced while the job ran", *name);
    return BSV_SUCCESS;
}

bsv_code bsv_output_update(const bsv_output *output, const bsv_attribute *attributes, int count,
                           bsv_error *error) {
    const char *name = NULL;
    BSV_TRY(find_name(output, &name, error));
    if (bsv_layout_update(name, attributes, count, error))
        return bsv_error_prefix(error, "%s", name);
    return BSV_SUCCESS;
}

bsv_code bsv_output_publish(const bsv_output *output, bsv_error *error) {
    const char *name = NULL;
    if (!output->is_derived)
        BSV_TRY(bsv_output_promote(output, error));
    BSV_TRY(find_name(output, &name, error));
    if (access(output->final, F_OK) == 0 &&
        !(output->force && bsv_is_replaceable(output->final, writes_input(output))))
        return BSV_FAIL(error, BSV_FAILED,
                        "%s appeared while the job ran and is left alone; the complete results are "
                        "in %s",
                        output->final, name);
    BSV_TRY(bsv_inherit_access(output->descriptor, output->final, 0, error));
    BSV_TRY(rename_durably(output, name, output->final, error));
    if (output->is_derived && output->force && bsv_is_replaceable(output->partial, false) &&
        unlink(output->partial) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot remove the old %s", output->partial);
    return BSV_SUCCESS;
}

void bsv_output_discard(const bsv_output *output) {
    const char *name = NULL;
    bsv_error unused;
    if (find_name(output, &name, &unused) == BSV_SUCCESS)
        unlink(name);
}
