#include "formats/text_file.h"

#include <endian.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/posix.h"
#include "base/system.h"
#include "base/text.h"
#include "formats/foreign.h"
#include "formats/open.h"

typedef struct {
    const char *name;
    int descriptor;
    int64_t bytes, limit;
    gzFile stream; /* zlib passes on a file that is not compressed as it is */
} reading;

/* The last four bytes of a gzipped file state its size, modulo 2^32. */
static bsv_code refuse_size(const reading *self, bsv_error *error) {
    uint32_t stated = 0;
    const bool is_plain = gzdirect(self->stream);
    if (!is_plain && !bsv_read_at(self->descriptor, &stated, sizeof stated, self->bytes - 4))
        stated = 0;
    const int64_t needed = is_plain ? self->bytes : bsv_max(le32toh(stated), self->limit + 1);
    return BSV_FAIL(error, BSV_INVALID,
                    "%s needs at least %s (%lld bytes) of memory at once, where --memory allows %s",
                    self->name, bsv_bytes_text(needed).text, (long long)needed,
                    bsv_bytes_text(self->limit).text);
}

static bsv_code refuse_other_formats(const char *name, const bsv_document *start,
                                     bsv_error *error) {
    const char *format = bsv_foreign_format(start->text, start->length);
    if (strstr(start->text, "\x89HDF") == start->text)
        format = "HDF5, which the operations read as it is";
    if (strstr(start->text, "MATLAB 7.3 MAT-file") == start->text)
        format = "from MATLAB; the operations read v7.3 files as they are";
    if (bsv_is_container(start->text, start->length))
        format = "not text; if it is gzipped, unpack it with gunzip";
    return format ? BSV_FAIL(error, BSV_INVALID, "%s is %s", name, format) : BSV_SUCCESS;
}

/* Appends up to `bytes` bytes. Fewer arrive only at the end of the file. */
static bsv_code read_more(const reading *self, int64_t bytes, bsv_document *document,
                          bsv_error *error) {
    char *longer = realloc(document->text, (size_t)(document->length + bytes + 1));
    if (!longer)
        return BSV_OUT_OF_MEMORY(error);
    document->text = longer;
    document->length += (int64_t)gzfread(longer + document->length, 1, (size_t)bytes, self->stream);
    longer[document->length] = '\0';
    int cause = Z_OK;
    const char *message = gzerror(self->stream, &cause);
    if (cause == Z_ERRNO)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read %s", self->name);
    if (cause != Z_OK)
        return BSV_FAIL(error, BSV_INVALID, "%s is truncated or damaged: %s", self->name,
                        strstr(message, ": ") ? strstr(message, ": ") + 2 : message);
    return BSV_SUCCESS;
}

static bsv_code read_all(const reading *self, bsv_document *document, bsv_error *error) {
    BSV_TRY(read_more(self, BSV_TELLING_BYTES, document, error));
    BSV_TRY(refuse_other_formats(self->name, document, error));
    const int64_t least = gzdirect(self->stream) ? self->bytes : 0;
    while (!gzeof(self->stream) && bsv_max(least, document->length) <= self->limit)
        BSV_TRY(read_more(
            self,
            bsv_min(bsv_max(self->bytes, document->length), self->limit + 1 - document->length),
            document, error));
    if (bsv_max(least, document->length) > self->limit)
        return refuse_size(self, error);
    return bsv_document_decode(document->text, document->length, document, error)
               ? bsv_error_prefix(error, "%s", self->name)
               : BSV_SUCCESS;
}

bsv_code bsv_read_text_file(const char *name, int64_t memory, bsv_document *document,
                            bsv_error *error) {
    *document = (bsv_document){0};
    struct stat status;
    /* O_NONBLOCK, because opening a pipe would wait for its writer. */
    reading self = {name, open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC),
                    .limit = memory ? memory : bsv_host_memory() / 2};
    bsv_code code = BSV_SUCCESS;
    if (self.descriptor < 0 || fstat(self.descriptor, &status) != 0)
        code = BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot open %s", name);
    else if (!S_ISREG(status.st_mode))
        code = BSV_FAIL(error, BSV_INVALID, "%s is %s; expected a file", name,
                        S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    else if (!(self.stream = gzdopen(self.descriptor, "rb")))
        code = BSV_OUT_OF_MEMORY(error);
    if (code == BSV_SUCCESS) {
        self.bytes = status.st_size;
        code = read_all(&self, document, error);
    }
    if (self.stream)
        gzclose(self.stream); /* it only repeats the errors of the reads */
    else if (self.descriptor >= 0)
        close(self.descriptor);
    return code;
}
