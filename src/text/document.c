/* From a file's bytes to plain text. */
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "text/scanner.h"

static bsv_code convert_utf16(bsv_document *document, bsv_error *error) {
    size_t left = (size_t)document->length, room = 2 * left;
    char *converted = malloc(room + 1), *from = document->text, *to = converted;
    if (!converted)
        return BSV_OUT_OF_MEMORY(error);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    const bool is_open = (intptr_t)converter != -1;
    const bool is_converted = is_open && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    if (is_open)
        iconv_close(converter);
    free(document->text);
    *document = (bsv_document){converted, to - converted};
    return is_converted
               ? BSV_SUCCESS
               : BSV_FAIL(error, BSV_INVALID,
                          "it begins as UTF-16, but cannot be read as that; save it as UTF-8");
}

/* What word processors and Windows put in place of plain characters. */
static const struct {
    const char *written, *plain;
} spellings[] = {{"\r\n", "\n"},        {"\r", "\n"},      {"\xEF\xBB\xBF", ""},
                 {"\xE2\x88\x92", "-"}, {"\xC2\xA0", " "}, {"\x1A", ""}};

bsv_code bsv_document_decode(char *bytes, int64_t length, bsv_document *document,
                             bsv_error *error) {
    *document = (bsv_document){bytes, length};
    if (length >= 2 && (!memcmp(bytes, "\xFF\xFE", 2) || !memcmp(bytes, "\xFE\xFF", 2)))
        BSV_TRY(convert_utf16(document, error));
    char *text = document->text, *kept = text;
    text[document->length] = '\0';
    if ((int64_t)strlen(text) < document->length)
        return BSV_FAIL(error, BSV_INVALID, "it is neither text nor a NumPy .npy file");
    while (*text) {
        const size_t count = *text >= ' ' && *text < 127 ? 0 : sizeof spellings / sizeof *spellings;
        size_t i = 0;
        while (i < count && strncmp(text, spellings[i].written, strlen(spellings[i].written)) != 0)
            i++;
        if (i == count) {
            *kept++ = *text++;
            continue;
        }
        text += strlen(spellings[i].written);
        if (*spellings[i].plain)
            *kept++ = *spellings[i].plain;
    }
    *kept = '\0';
    document->length = kept - document->text;
    return BSV_SUCCESS;
}
