#include "text/document.h"

#include <iconv.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* The encoding that a byte order mark names, or NULL for none or for UTF-8's. */
static const char *marked_encoding(const char *bytes, int64_t length) {
    if (length >= 4 && (!memcmp(bytes, "\xFF\xFE\0\0", 4) || !memcmp(bytes, "\0\0\xFE\xFF", 4)))
        return "UTF-32";
    if (length >= 2 && (!memcmp(bytes, "\xFF\xFE", 2) || !memcmp(bytes, "\xFE\xFF", 2)))
        return "UTF-16";
    return NULL;
}

static bsv_code convert(bsv_document *document, const char *encoding, bsv_error *error) {
    size_t left = (size_t)document->length, room = 2 * left;
    char *converted = malloc(room + 1), *from = document->text, *to = converted;
    if (!converted)
        return BSV_OUT_OF_MEMORY(error);
    iconv_t converter = iconv_open("UTF-8", encoding);
    const bool is_open = (intptr_t)converter != -1;
    const bool is_converted = is_open && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    if (is_open)
        iconv_close(converter);
    free(document->text);
    *document = (bsv_document){converted, to - converted};
    if (!is_converted)
        return BSV_FAIL(error, BSV_INVALID,
                        "it begins as %s, but cannot be read as that; save it as UTF-8", encoding);
    return BSV_SUCCESS;
}

bsv_code bsv_document_decode(char *bytes, int64_t length, bsv_document *document,
                             bsv_error *error) {
    *document = (bsv_document){bytes, length};
    const char *encoding = marked_encoding(bytes, length);
    if (encoding)
        BSV_TRY(convert(document, encoding, error));
    document->text[document->length] = '\0';
    if ((int64_t)strlen(document->text) < document->length)
        return BSV_FAIL(error, BSV_INVALID, "it is neither text nor a file of NumPy or MATLAB");
    return BSV_SUCCESS;
}
