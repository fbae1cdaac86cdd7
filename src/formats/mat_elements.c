#include "formats/mat_elements.h"

#include <string.h>
#include <zlib.h>

#include "base/posix.h"
#include "base/size.h"

enum { HEADER_BYTES = 128, TAG_BYTES = 8, MATRIX_TAG = 14, COMPRESSED_TAG = 15 };
enum { STRETCH_BYTES = 1 << 15 };

static int64_t word_at(const unsigned char *bytes, bool is_big_endian) {
    int64_t word = 0;
    for (int i = 0; i < 4; i++)
        word = word << 8 | bytes[is_big_endian ? i : 3 - i];
    return word;
}

static bsv_code refuse_truncated(bsv_error *error) {
    return BSV_FAIL(error, BSV_INVALID,
                    "it is truncated: a variable ends beyond the file; copy or save it again, with "
                    "-v7.3 if one has more than 2 GB");
}

bsv_code bsv_mat_next_element(const bsv_container *file, bsv_mat_element *element,
                              bsv_error *error) {
    unsigned char tag[TAG_BYTES];
    if (element->offset == 0) {
        if (!bsv_read_at(file->descriptor, tag, 4, HEADER_BYTES - 4))
            return refuse_truncated(error);
        /* The header ends with the version, and "MI" in the writer's byte order. */
        if (memcmp(tag, "\0\1IM", 4) != 0 && memcmp(tag, "\1\0MI", 4) != 0)
            return BSV_FAIL(error, BSV_INVALID, "its MATLAB header is damaged");
        *element = (bsv_mat_element){HEADER_BYTES, .is_big_endian = tag[2] == 'M'};
    }
    const int64_t start = element->offset + element->bytes;
    element->bytes = -1;
    if (start == file->bytes)
        return BSV_SUCCESS;
    if (!bsv_read_at(file->descriptor, tag, sizeof tag, start))
        return refuse_truncated(error);
    const int64_t kind = word_at(tag, element->is_big_endian);
    if (kind != MATRIX_TAG && kind != COMPRESSED_TAG)
        return BSV_FAIL(error, BSV_INVALID, "it is damaged: no variable starts at byte %lld",
                        (long long)start);
    element->is_compressed = kind == COMPRESSED_TAG;
    element->offset = start + TAG_BYTES;
    element->bytes = word_at(tag + 4, element->is_big_endian);
    return element->offset + element->bytes > file->bytes ? refuse_truncated(error) : BSV_SUCCESS;
}

/* A compressed element holds a plain one, whose tag states its size. `room` has two stretches. */
static bsv_code inflate_all(const bsv_container *file, const bsv_mat_element *element,
                            z_stream *stream, unsigned char *room, int64_t *stated,
                            bsv_error *error) {
    unsigned char *packed = room, *plain = room + STRETCH_BYTES;
    *stated = -1;
    for (int outcome = Z_OK; outcome != Z_STREAM_END;) {
        const int64_t taken = (int64_t)stream->total_in;
        if (stream->avail_in == 0) {
            stream->next_in = packed;
            stream->avail_in = (uInt)bsv_min(STRETCH_BYTES, element->bytes - taken);
            if (!bsv_read_at(file->descriptor, packed, stream->avail_in, element->offset + taken))
                return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot read it");
        }
        stream->next_out = plain;
        stream->avail_out = STRETCH_BYTES;
        outcome = inflate(stream, Z_NO_FLUSH);
        if ((outcome != Z_OK && outcome != Z_STREAM_END) || stream->total_out < TAG_BYTES)
            return BSV_FAIL(error, BSV_INVALID, "its compressed data are damaged: %s",
                            stream->msg ? stream->msg : "they end early");
        if (*stated < 0) {
            *stated = word_at(plain + 4, element->is_big_endian);
            BSV_TRY(bsv_container_check_memory(file, *stated, error));
        }
        if ((int64_t)stream->total_out > *stated + 2 * (int64_t)TAG_BYTES) /* with any padding */
            return BSV_FAIL(error, BSV_INVALID,
                            "it expands past the %lld bytes that the file states",
                            (long long)*stated);
    }
    *stated = bsv_min(*stated, (int64_t)stream->total_out);
    return BSV_SUCCESS;
}

bsv_code bsv_mat_check_element(const bsv_container *file, const bsv_mat_element *element,
                               int64_t *bytes, bsv_error *error) {
    *bytes = element->bytes;
    if (!element->is_compressed)
        return bsv_container_check_memory(file, *bytes, error);
    unsigned char room[2 * STRETCH_BYTES];
    z_stream stream = {0};
    if (inflateInit(&stream) != Z_OK)
        return BSV_OUT_OF_MEMORY(error);
    const bsv_code code = inflate_all(file, element, &stream, room, bytes, error);
    inflateEnd(&stream);
    return code;
}
