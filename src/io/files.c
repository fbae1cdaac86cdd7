#include "io/files.h"

#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/posix.h"
#include "base/random.h"
#include "base/size.h"
#include "base/system.h"
#include "io/hdf5_support.h"

static int compare_names(const void *left, const void *right) {
    return strcmp(((const bsv_file *)left)->name, ((const bsv_file *)right)->name);
}

void bsv_file_close_container(bsv_file *file) {
    bsv_hdf5_release(&(hid_t){file->view});
    bsv_container_close(file->container);
    file->container = NULL;
    file->view = 0;
}

static void free_file(void *file) {
    bsv_file_close_container(file);
    free(((bsv_file *)file)->name);
    free(file);
}

/* A file's times advance in ticks: those of the kernel's clock, or whole seconds on Lustre. A
 * second change within the same tick as the first would not show, so this waits for that tick to
 * end before anything is read. */
static void wait_out_tick(const struct stat *stamp) {
    const double tick = stamp->st_ctim.tv_nsec == 0 ? 1.01 : 0.01;
    struct timespec now;
    if (clock_gettime(CLOCK_REALTIME, &now) != 0)
        return;
    const double age = (double)(now.tv_sec - stamp->st_ctim.tv_sec) +
                       1e-9 * (double)(now.tv_nsec - stamp->st_ctim.tv_nsec);
    if (age >= 0 && age < tick)
        bsv_sleep(tick - age);
}

bsv_file *bsv_files_find(const bsv_files *files, const char *name) {
    bsv_file **known = tfind(&(bsv_file){.name = (char *)name}, &files->by_name, compare_names);
    return known ? *known : NULL;
}

bsv_code bsv_files_add(bsv_files *files, const char *name, bsv_file **file, bsv_error *error) {
    bsv_file wanted = {.may_change = files->may_change};
    if ((*file = bsv_files_find(files, name)))
        return BSV_SUCCESS;
    if (stat(name, &wanted.stamp) != 0)
        return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot open %s", name);
    if (files->count == files->capacity) {
        const int64_t capacity = 2 * files->capacity + 8;
        bsv_file **longer = reallocarray(files->list, (size_t)capacity, sizeof(bsv_file *));
        if (!longer)
            return BSV_OUT_OF_MEMORY(error);
        files->list = longer;
        files->capacity = capacity;
    }
    bsv_file *added = malloc(sizeof *added);
    if (!added)
        return BSV_OUT_OF_MEMORY(error);
    *added = wanted;
    added->name = strdup(name);
    if (!added->name || !tsearch(added, &files->by_name, compare_names)) {
        free_file(added);
        return BSV_OUT_OF_MEMORY(error);
    }
    *file = files->list[files->count++] = added;
    if (!files->may_change)
        wait_out_tick(&added->stamp);
    return BSV_SUCCESS;
}

void bsv_files_free(bsv_files *files) {
    tdestroy(files->by_name, free_file);
    free(files->list);
    *files = (bsv_files){0};
}

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* A program can put the modification time back after an edit, but not the change time. */
static bsv_code compare(const bsv_file *file, const struct stat *now, bsv_error *error) {
    const struct stat *then = &file->stamp;
    const char *change = NULL;
    if (now->st_dev != then->st_dev || now->st_ino != then->st_ino)
        change = "replaced";
    else if (now->st_size != then->st_size || !same_time(now->st_mtim, then->st_mtim))
        change = "written to";
    else if (!same_time(now->st_ctim, then->st_ctim))
        change = "moved, deleted, or changed in its contents or permissions";
    if (change && !file->may_change)
        return BSV_FAIL(error, BSV_FAILED, "%s was %s while it was read", file->name, change);
    return BSV_SUCCESS;
}

bsv_code bsv_file_check(const bsv_file *file, int descriptor, bsv_error *error) {
    struct stat now;
    if (fstat(descriptor, &now) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot examine %s", file->name);
    return compare(file, &now, error);
}

bsv_code bsv_file_check_name(const bsv_file *file, bsv_error *error) {
    struct stat now;
    if (stat(file->name, &now) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "%s was moved or deleted while it was read",
                              file->name);
    return compare(file, &now, error);
}

bsv_code bsv_files_check(const bsv_files *files, bsv_error *error) {
    for (int64_t i = 0; i < files->count; i++)
        BSV_TRY(bsv_file_check_name(files->list[i], error));
    return BSV_SUCCESS;
}

/* O_NONBLOCK, because opening a pipe would wait for its writer. */
bsv_code bsv_file_open(const bsv_file *file, int *descriptor, bsv_error *error) {
    *descriptor = open(file->name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (*descriptor < 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot open %s", file->name);
    return BSV_SUCCESS;
}

bsv_code bsv_file_read(const bsv_file *file, int descriptor, void *buffer, int64_t bytes,
                       int64_t offset, bsv_error *error) {
    const bool opens = descriptor < 0;
    if (opens)
        BSV_TRY(bsv_file_open(file, &descriptor, error));
    bsv_code code = BSV_SUCCESS;
    if (!bsv_read_at(descriptor, buffer, bytes, offset))
        code = BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read the data in %s", file->name);
    if (bsv_file_check(file, descriptor, error)) /* a change of the file explains a failed read */
        code = error->code;
    if (opens)
        close(descriptor);
    return code;
}

bool bsv_mix_place(uint64_t *hash, const char *name, const struct stat *stamp) {
    const int64_t properties[] = {stamp->st_size, stamp->st_mtim.tv_sec, stamp->st_mtim.tv_nsec};
    char place[PATH_MAX];
    if (!realpath(name, place))
        return false;
    bsv_mix(hash, properties, sizeof properties);
    bsv_mix(hash, place, (int64_t)strlen(place));
    return true;
}

/* The device's number is left out, as it differs between nodes and from one boot to the next. */
bsv_code bsv_mix_files(const bsv_files *files, uint64_t *hash, bsv_error *error) {
    for (int64_t i = 0; i < files->count; i++) {
        const bsv_file *file = files->list[i];
        const int64_t properties[] = {(int64_t)file->stamp.st_ino, file->stamp.st_ctim.tv_sec,
                                      file->stamp.st_ctim.tv_nsec};
        if (!bsv_mix_place(hash, file->name, &file->stamp))
            return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot examine %s", file->name);
        bsv_mix(hash, properties, sizeof properties);
    }
    return BSV_SUCCESS;
}

uint64_t bsv_hash_of_stamp(const struct stat *stamp) {
    const int64_t properties[] = {(int64_t)stamp->st_ino, stamp->st_ctim.tv_sec,
                                  stamp->st_ctim.tv_nsec};
    uint64_t hash = (uint64_t)bsv_version_of_stamp(stamp);
    bsv_mix(&hash, properties, sizeof properties);
    return hash;
}

int64_t bsv_version_of_stamp(const struct stat *stamp) {
    const int64_t properties[] = {stamp->st_size, stamp->st_mtim.tv_sec, stamp->st_mtim.tv_nsec};
    uint64_t hash = 0;
    bsv_mix(&hash, properties, sizeof properties);
    return (int64_t)(hash >> 11);
}

bsv_code bsv_sample_file(const bsv_file *file, int64_t *sample, bsv_error *error) {
    enum { STRETCHES = 4, STRETCH = 4096 };
    const int64_t size = file->stamp.st_size, bytes = bsv_min(size, STRETCH);
    uint64_t hash = (uint64_t)size;
    char stretch[STRETCH];
    int descriptor = -1;
    BSV_TRY(bsv_file_open(file, &descriptor, error));
    bsv_code code = BSV_SUCCESS;
    for (int k = 0; code == BSV_SUCCESS && k < STRETCHES; k++) {
        const int64_t offset = (size - bytes) * k / (STRETCHES - 1);
        if (!(code = bsv_file_read(file, descriptor, stretch, bytes, offset, error)))
            bsv_mix(&hash, stretch, bytes);
    }
    close(descriptor);
    *sample = (int64_t)(hash >> 12) + 1;
    return code;
}

bool bsv_files_differ(const char *one, const char *other) {
    enum { STRETCH = 1 << 18 };
    char stretches[2][STRETCH];
    bsv_file files[2] = {{.name = (char *)one}, {.name = (char *)other}};
    bsv_error unused;
    if (stat(one, &files[0].stamp) != 0 || stat(other, &files[1].stamp) != 0)
        return false;
    const int64_t size = files[0].stamp.st_size;
    if (size != files[1].stamp.st_size)
        return true;
    int descriptors[2] = {-1, -1};
    bool is_read = !bsv_file_open(&files[0], &descriptors[0], &unused) &&
                   !bsv_file_open(&files[1], &descriptors[1], &unused),
         differ = false;
    for (int64_t at = 0; is_read && !differ && at < size; at += STRETCH) {
        const int64_t bytes = bsv_min(STRETCH, size - at);
        for (int k = 0; is_read && k < 2; k++)
            is_read = !bsv_file_read(&files[k], descriptors[k], stretches[k], bytes, at, &unused);
        differ = is_read && memcmp(stretches[0], stretches[1], (size_t)bytes) != 0;
    }
    for (int k = 0; k < 2; k++)
        if (descriptors[k] >= 0)
            close(descriptors[k]);
    return differ;
}
