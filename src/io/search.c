#include "io/search.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ORIGIN "${ORIGIN}"

/* Joins the first `length` bytes of `prefix` and `name`. A prefix may start with ${ORIGIN}, which
 * stands for the folder of `parent`. */
static bool join(const char *parent, const char *prefix, size_t length, const char *name,
                 char place[PATH_MAX]) {
    const char *slash = strrchr(parent, '/');
    int folder_length = 0;
    if (length >= strlen(ORIGIN) && strncmp(prefix, ORIGIN, strlen(ORIGIN)) == 0) {
        const size_t skipped = strlen(ORIGIN) + (prefix[strlen(ORIGIN)] == '/');
        folder_length = slash ? (int)(slash + 1 - parent) : 0;
        prefix += skipped;
        length -= skipped;
    }
    return snprintf(place, PATH_MAX, "%.*s%.*s%s%s", folder_length, parent, (int)length, prefix,
                    length > 0 ? "/" : "", name) < PATH_MAX;
}

/* Whether the file `name` exists under `prefix`. An unusual failure, such as a stale NFS handle,
 * counts as found. Opening the file then reports the cause, and no other file of that name is
 * taken. */
static bool is_under(const char *parent, const char *prefix, size_t length, const char *name,
                     char place[PATH_MAX]) {
    return join(parent, prefix, length, name, place) &&
           (access(place, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR && errno != EACCES));
}

bool bsv_search_hdf5_file(const char *parent, const char *name, const char *variable,
                          char found[PATH_MAX]) {
    if (*name == '/') {
        if (is_under(parent, "", 0, name, found))
            return true;
        name = strrchr(name, '/') + 1;
    }
    for (const char *list = getenv(variable); list && *(list += strspn(list, ":"));) {
        const size_t length = strcspn(list, ":");
        if (is_under(parent, list, length, name, found))
            return true;
        list += length;
    }
    char real_parent[PATH_MAX]; /* where `parent` is a symbolic link */
    return is_under(parent, ORIGIN, strlen(ORIGIN), name, found) ||
           is_under(parent, "", 0, name, found) ||
           (realpath(parent, real_parent) &&
            is_under(real_parent, ORIGIN, strlen(ORIGIN), name, found));
}

bool bsv_place_raw_file(const char *parent, const char *name, char place[PATH_MAX]) {
    const char *prefix = getenv("HDF5_EXTFILE_PREFIX");
    if (!prefix || *name == '/')
        prefix = "";
    return join(parent, prefix, strlen(prefix), name, place);
}
