/* Preloaded into the program, this makes the file system misbehave as FAULT says:
 *   full, io    writes of results fail from the twentieth on, on the rank FAULT_RANK if that is set
 *   sync        syncing results fails
 *   kill        the process is killed at the write, sync or rename with the number FAULT_AT
 *   no-room     the disk is full from that one on
 *   no-locks    as on some cluster file systems
 *   nfs         it claims to be NFS
 *   mpi         MPI claims to be the library FAULT_MPI */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REPLACES __attribute__((visibility("default")))

static bool is_set(const char *variable, const char *value) {
    const char *found = getenv(variable);
    return found && strcmp(found, value) == 0;
}

static int fail(int number) {
    errno = number;
    return -1;
}

/* Counts one more change to the file system, and returns whether it is to fail. */
static bool strikes(void) {
    static atomic_int changes;
    const char *moment = getenv("FAULT_AT");
    if (!moment || ++changes < strtol(moment, NULL, 10))
        return false;
    if (is_set("FAULT", "kill"))
        raise(SIGKILL);
    return true;
}

/* The system's headers give the parameters reserved names. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
REPLACES ssize_t pwrite64(int descriptor, const void *data, size_t bytes, off64_t offset) {
    static atomic_int writes;
    const char *rank = getenv("FAULT_RANK");
    const bool is_faulty = (is_set("FAULT", "full") || is_set("FAULT", "io")) &&
                           (!rank || is_set("OMPI_COMM_WORLD_RANK", rank));
    if (strikes())
        return fail(ENOSPC);
    if (is_faulty && bytes > 20000 && ++writes >= 20)
        return fail(is_set("FAULT", "full") ? ENOSPC : EIO);
    return syscall(SYS_pwrite64, descriptor, data, bytes, offset);
}

REPLACES ssize_t sendfile64(int to, int from, off64_t *offset, size_t bytes) {
    return strikes() ? fail(ENOSPC) : syscall(SYS_sendfile, to, from, offset, bytes);
}

REPLACES int rename(const char *from, const char *to) {
    return strikes() ? fail(ENOSPC) : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

REPLACES int fsync(int descriptor) {
    return strikes() ? fail(ENOSPC) : (int)syscall(SYS_fsync, descriptor);
}

REPLACES int fdatasync(int descriptor) {
    if (strikes())
        return fail(ENOSPC);
    return is_set("FAULT", "sync") ? fail(EIO) : (int)syscall(SYS_fdatasync, descriptor);
}

REPLACES int flock(int descriptor, int operation) {
    return is_set("FAULT", "no-locks") ? fail(ENOLCK)
                                       : (int)syscall(SYS_flock, descriptor, operation);
}

REPLACES int fcntl64(int descriptor, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (is_set("FAULT", "no-locks") && (command == F_OFD_SETLK || command == F_OFD_GETLK))
        return fail(ENOLCK);
    return (int)syscall(SYS_fcntl, descriptor, command, argument);
}

REPLACES int fstatfs64(int descriptor, struct statfs64 *disk) {
    const int result = (int)syscall(SYS_fstatfs, descriptor, disk);
    if (result == 0 && is_set("FAULT", "nfs"))
        disk->f_type = NFS_SUPER_MAGIC;
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

REPLACES int PMPI_Get_library_version(char *version, int *length) __attribute__((weak));
REPLACES int MPI_Get_library_version(char *version, int *length);

int MPI_Get_library_version(char *version, int *length) {
    const char *claimed = getenv("FAULT_MPI");
    if (!is_set("FAULT", "mpi") || !claimed)
        return PMPI_Get_library_version(version, length);
    *length = (int)strlen(claimed);
    memcpy(version, claimed, (size_t)*length + 1);
    return 0;
}
