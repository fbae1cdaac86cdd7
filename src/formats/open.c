#include "formats/open.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/posix.h"
#include "base/size.h"
#include "formats/mat.h"
#include "formats/npz.h"

enum { MAGIC_BYTES = 20 };

static bool starts_with(const char *start, int64_t length, const char *magic) {
    return length >= (int64_t)strlen(magic) && memcmp(start, magic, strlen(magic)) == 0;
}

static bool is_mat(const char *start, int64_t length) {
    return starts_with(start, length, "MATLAB 5.0 MAT-file");
}

static bool is_zip(const char *start, int64_t length) {
    return starts_with(start, length, "PK\x03\x04") || starts_with(start, length, "PK\x05\x06");
}

bool bsv_is_container(const char *start, int64_t length) {
    return bsv_is_npy(start, length) || is_mat(start, length) || is_zip(start, length);
}

/* The one array of a .npy file is called A. */
static bsv_code list_npy(bsv_container *self, const char *start, int64_t length, bsv_error *error) {
    bsv_variable *variable = NULL;
    int64_t offset = 0;
    BSV_TRY(bsv_npy_find_data(start, length, self->bytes, &offset, error));
    BSV_TRY(bsv_container_add(self, "A", &variable, error));
    self->layout = "in a .npy file";
    variable->descriptor = self->descriptor;
    variable->is_prepared = true;
    char *header = calloc((size_t)offset + 1, 1);
    if (!header)
        return BSV_OUT_OF_MEMORY(error);
    const bsv_code code =
        bsv_read_at(self->descriptor, header, offset, 0)
            ? bsv_npy_parse(header, offset, self->bytes, &variable->numbers, error)
            : BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read it");
    free(header);
    return code;
}

bsv_code bsv_container_open(const char *name, int64_t memory_limit, bsv_container **container,
                            bsv_error *error) {
    *container = NULL;
    struct stat status;
    char start[MAGIC_BYTES];
    const int descriptor = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot open it");
    const int64_t length = fstat(descriptor, &status) ? -1 : bsv_min(status.st_size, MAGIC_BYTES);
    bsv_code code = BSV_SUCCESS;
    if (length < 0 || !bsv_read_at(descriptor, start, length, 0))
        code = BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot read it");
    else if (bsv_is_container(start, length) && !(*container = malloc(sizeof **container)))
        code = BSV_OUT_OF_MEMORY(error);
    if (!*container) {
        close(descriptor);
        return code;
    }
    **container = (bsv_container){name, descriptor, status.st_size, memory_limit,
                                  .stream_lock = PTHREAD_MUTEX_INITIALIZER};
    if (is_mat(start, length))
        return bsv_mat_list(*container, error);
    if (is_zip(start, length))
        return bsv_npz_list(*container, error);
    return list_npy(*container, start, length, error);
}
