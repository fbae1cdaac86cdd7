#include "base/system.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"

bsv_code bsv_allocate(int64_t bytes, void **memory, bsv_error *error) {
    *memory = NULL;
    if (bytes == BSV_TOO_LARGE || posix_memalign(memory, 4096, (size_t)bsv_max(bytes, 1)) != 0)
        return BSV_FAIL(error, BSV_NO_MEMORY, "cannot allocate %s of host memory",
                        bsv_bytes_text(bytes).text);
    return BSV_SUCCESS;
}

/* Reads a control group's limit from a file. A missing file and the word "max" both mean that there
 * is no limit, for which it returns BSV_TOO_LARGE. */
static int64_t read_limit(const char *path) {
    char line[64] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return BSV_TOO_LARGE;
    const int64_t limit = fgets(line, sizeof line, file) ? strtoll(line, NULL, 10) : 0;
    fclose(file);
    return limit > 0 ? limit : BSV_TOO_LARGE;
}

/* Returns the lowest limit that the file `name` holds in a control group or in any of its
 * ancestors. It overwrites `group`, which is the group's path below `mount`. */
static int64_t group_limit(const char *mount, char *group, const char *name) {
    int64_t limit = BSV_TOO_LARGE;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char path[PATH_MAX] = "";
        *end = '\0';
        bsv_append(path, sizeof path, "%s%s/%s", mount, group, name);
        limit = bsv_min(limit, read_limit(path));
    }
    return limit;
}

int64_t bsv_host_memory(void) {
    const long pages = sysconf(_SC_PHYS_PAGES), page_size = sysconf(_SC_PAGESIZE);
    int64_t limit = pages > 0 && page_size > 0 ? bsv_mul(pages, page_size) : BSV_TOO_LARGE;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return limit;
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *version1 = strstr(line, ":memory:");
        if (version1)
            limit = bsv_min(
                limit, group_limit("/sys/fs/cgroup/memory", version1 + 8, "memory.limit_in_bytes"));
        else if (strncmp(line, "0::", 3) == 0)
            limit = bsv_min(limit, group_limit("/sys/fs/cgroup", line + 3, "memory.max"));
    }
    fclose(groups);
    return limit;
}

int64_t bsv_address_space_limit(void) {
    struct rlimit all, data;
    if (getrlimit(RLIMIT_AS, &all) != 0 || getrlimit(RLIMIT_DATA, &data) != 0)
        return BSV_TOO_LARGE;
    const rlim_t lower = all.rlim_cur < data.rlim_cur ? all.rlim_cur : data.rlim_cur;
    return lower > INT64_MAX ? BSV_TOO_LARGE : (int64_t)lower;
}

double bsv_seconds(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void bsv_sleep(double seconds) {
    const time_t whole = (time_t)seconds;
    const struct timespec pause = {whole, (long)(1e9 * (seconds - (double)whole))};
    nanosleep(&pause, NULL); /* a signal only shortens the pause */
}
