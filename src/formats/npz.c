#include "formats/npz.h"

#if BSV_WITH_ZIP
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zip.h>

#include "base/posix.h"
#include "base/system.h"
#include "formats/scipy_sparse.h"

/* A compressed array cannot be entered in the middle, so it is unpacked once. One up to this size
 * goes into memory, and a larger one into a temporary file. */
#define MOST_BYTES_IN_MEMORY (4 * BSV_MIB)
#define STRETCH_BYTES BSV_MIB

static bsv_code refuse_damage(const char *cause, bsv_error *error) {
    return BSV_FAIL(error, BSV_INVALID, "the archive is truncated or damaged: %s", cause);
}

static bsv_code read_fully(zip_file_t *member, void *buffer, int64_t bytes, bsv_error *error) {
    for (int64_t done = 0, got = 0; done < bytes; done += got) {
        got =
            zip_fread(member, (char *)buffer + done, (zip_uint64_t)bsv_min(bytes - done, BSV_GIB));
        if (got <= 0)
            return refuse_damage(got < 0 ? zip_file_strerror(member) : "an array ends early",
                                 error);
    }
    return BSV_SUCCESS;
}

static bsv_code read_stream(const bsv_variable *variable, int64_t offset, int64_t bytes,
                            void *buffer, bsv_error *error) {
    if (zip_fseek(variable->stream, offset, SEEK_SET) != 0)
        return refuse_damage(zip_file_strerror(variable->stream), error);
    return read_fully(variable->stream, buffer, bytes, error);
}

/* Creates a file of `bytes` bytes that has no name, and so ends with the process. */
static bsv_code open_scratch(int64_t bytes, int *descriptor, bsv_error *error) {
    if (bytes <= MOST_BYTES_IN_MEMORY) {
        *descriptor = memfd_create("batchsolve", MFD_CLOEXEC);
        return *descriptor >= 0 ? BSV_SUCCESS
                                : BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot unpack it");
    }
    const char *folder = getenv("TMPDIR");
    char name[PATH_MAX] = "";
    bsv_append(name, sizeof name, "%s/batchsolve-XXXXXX", folder && *folder ? folder : "/tmp");
    *descriptor = mkostemp(name, O_CLOEXEC);
    if (*descriptor >= 0 && unlink(name) == 0 &&
        (fallocate(*descriptor, 0, 0, bytes) == 0 || errno == EOPNOTSUPP))
        return BSV_SUCCESS;
    return BSV_FAIL_ERRNO(error, BSV_INVALID,
                          "it needs %s (%lld bytes) in TMPDIR to be unpacked; name another folder "
                          "there, or save it without compression; cannot reserve that",
                          bsv_bytes_text(bytes).text, (long long)bytes);
}

/* Reads a member to its end, where libzip compares its checksum. It is copied to `descriptor`
 * unless that is −1. */
static bsv_code pass_through(zip_file_t *member, int64_t bytes, int descriptor, char *buffer,
                             bsv_error *error) {
    for (int64_t done = 0; done < bytes; done += STRETCH_BYTES) {
        const int64_t count = bsv_min(STRETCH_BYTES, bytes - done);
        BSV_TRY(read_fully(member, buffer, count, error));
        if (descriptor >= 0 && !bsv_write_at(descriptor, buffer, count, done))
            return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot unpack it into TMPDIR");
    }
    const int64_t more = zip_fread(member, buffer, 1);
    if (more > 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "it expands past the %lld bytes that the archive states", (long long)bytes);
    return more < 0 ? refuse_damage(zip_file_strerror(member), error) : BSV_SUCCESS;
}

static bsv_code open_member(zip_t *archive, int64_t index, zip_file_t **member, zip_stat_t *status,
                            bsv_error *error) {
    *member = zip_stat_index(archive, (zip_uint64_t)index, 0, status) == 0
                  ? zip_fopen_index(archive, (zip_uint64_t)index, 0)
                  : NULL;
    if (!*member)
        return refuse_damage(zip_strerror(archive), error);
    return status->size <= INT64_MAX ? BSV_SUCCESS : refuse_damage("a size is absurd", error);
}

static bsv_code prepare(bsv_container *self, bsv_variable *variable, bsv_error *error) {
    zip_file_t *member = NULL;
    zip_stat_t status;
    void *buffer = NULL;
    bsv_code code = open_member(self->library, variable->origin, &member, &status, error);
    if (code == BSV_SUCCESS && status.comp_method != ZIP_CM_STORE && variable->descriptor < 0)
        code = open_scratch((int64_t)status.size, &variable->descriptor, error);
    if (code == BSV_SUCCESS)
        code = bsv_allocate(STRETCH_BYTES, &buffer, error);
    if (code == BSV_SUCCESS)
        code = pass_through(member, (int64_t)status.size, variable->descriptor, buffer, error);
    free(buffer);
    if (member)
        zip_fclose(member); /* it only repeats the errors of the reads */
    if (code != BSV_SUCCESS || variable->descriptor >= 0)
        return code;
    code = open_member(self->library, variable->origin, &member, &status, error);
    variable->stream = member;
    return code;
}

/* SciPy names its format in an array of one short string, of bytes or of UTF-32. */
static void read_format(zip_file_t *member, int64_t bytes, char format[4]) {
    char text[16];
    bsv_error unused;
    if (bytes > (int64_t)sizeof text || read_fully(member, text, bytes, &unused))
        return;
    for (int64_t i = 0, length = 0; i < bytes && length < 3; i++)
        if (text[i])
            format[length++] = text[i];
}

static bsv_code read_header(zip_file_t *member, int64_t bytes, bsv_variable *variable,
                            bsv_error *error) {
    char start[BSV_NPY_PREAMBLE];
    int64_t offset = 0;
    BSV_TRY(read_fully(member, start, sizeof start, error));
    BSV_TRY(bsv_npy_find_data(start, sizeof start, bytes, &offset, error));
    if (!bsv_is_npy(start, sizeof start) || offset < BSV_NPY_PREAMBLE)
        return refuse_damage("an array has no .npy header", error);
    char *header = calloc((size_t)offset + 1, 1);
    if (!header)
        return BSV_OUT_OF_MEMORY(error);
    memcpy(header, start, sizeof start);
    bsv_code code = read_fully(member, header + sizeof start, offset - BSV_NPY_PREAMBLE, error);
    if (code == BSV_SUCCESS && bsv_npy_parse(header, offset, bytes, &variable->numbers, error)) {
        /* An array of text or objects leaves the others readable. */
        if (!variable->numbers.kind && strstr(error->message, "dtype"))
            bsv_append(variable->fault.text, sizeof variable->fault, "%s", error->message);
        else
            code = error->code;
        if (strcmp(variable->name.text, "format") == 0)
            read_format(member, bytes - offset, variable->sparse_format);
    }
    free(header);
    return code;
}

static bsv_code list_member(bsv_container *self, int64_t index, bsv_error *error) {
    const char *name = zip_get_name(self->library, (zip_uint64_t)index, ZIP_FL_ENC_RAW);
    if (!name)
        return refuse_damage(zip_strerror(self->library), error);
    const size_t length = strlen(name);
    if (length < 5 || strcmp(name + length - 4, ".npy") != 0)
        return BSV_SUCCESS;
    bsv_text stem = {""};
    bsv_append(stem.text, sizeof stem.text, "%.*s", (int)length - 4, name);
    bsv_variable *variable = NULL;
    BSV_TRY(bsv_container_add(self, stem.text, &variable, error));
    variable->origin = index;
    zip_file_t *member = NULL;
    zip_stat_t status;
    bsv_code code = open_member(self->library, index, &member, &status, error);
    if (code == BSV_SUCCESS)
        code = read_header(member, (int64_t)status.size, variable, error);
    if (member)
        zip_fclose(member);
    return code == BSV_SUCCESS ? code : bsv_error_prefix(error, "%s", name);
}

static void close_library(bsv_container *self) {
    for (int64_t i = 0; i < self->count; i++)
        if (self->variables[i].stream)
            zip_fclose(self->variables[i].stream);
    zip_discard(self->library);
}

bsv_code bsv_npz_list(bsv_container *self, bsv_error *error) {
    int cause = 0;
    const int descriptor = fcntl(self->descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot open it");
    if (!(self->library = zip_fdopen(descriptor, 0, &cause))) {
        close(descriptor);
        zip_error_t described;
        zip_error_init_with_code(&described, cause);
        refuse_damage(zip_error_strerror(&described), error);
        zip_error_fini(&described);
        return BSV_INVALID;
    }
    self->layout = "in a .npz archive";
    self->prepare = prepare;
    self->read_stream = read_stream;
    self->close_library = close_library;
    for (int64_t i = 0; i < zip_get_num_entries(self->library, 0); i++)
        BSV_TRY(list_member(self, i, error));
    if (self->count == 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "it is an archive, such as .xlsx, with no NumPy array; save each matrix as "
                        ".npy or text");
    return bsv_scipy_sparse_gather(self, error);
}
#else
bsv_code bsv_npz_list(bsv_container *self, bsv_error *error) {
    (void)self;
    return BSV_FAIL(error, BSV_INVALID,
                    "it is an archive, such as .npz, and this batchsolve was built without libzip; "
                    "install that and build again, or save each array as .npy");
}
#endif
