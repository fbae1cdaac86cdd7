#include "base/posix.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

bool bsv_read_at(int descriptor, void *buffer, int64_t bytes, int64_t offset) {
    for (int64_t done = 0; done < bytes;) {
        const ssize_t got =
            pread(descriptor, (char *)buffer + done, (size_t)(bytes - done), offset + done);
        if (got == 0)
            errno = ENODATA;
        if (got > 0)
            done += got;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool bsv_write_at(int descriptor, const void *buffer, int64_t bytes, int64_t offset) {
    for (int64_t done = 0; done < bytes;) {
        const ssize_t put =
            pwrite(descriptor, (const char *)buffer + done, (size_t)(bytes - done), offset + done);
        if (put == 0)
            errno = ENOSPC;
        if (put > 0)
            done += put;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool bsv_same_file(const char *first, const char *second) {
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}
