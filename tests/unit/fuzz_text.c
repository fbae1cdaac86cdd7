/* libFuzzer's entry to every reader of text and .npy headers. scripts/fuzz.sh runs it. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "formats/foreign.h"
#include "text/npy.h"
#include "text/table_parse.h"
#include "text/wannier_shifts.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse_table(const bsv_document *document, bsv_role role, bsv_text_options options) {
    bsv_error error;
    bsv_table table;
    if (bsv_table_parse(document, role, &options, &table, &error) == BSV_SUCCESS) {
        assert(table.rows > 0 && table.columns > 0);
        assert(table.is_sparse || table.count == table.rows * table.columns);
        for (int64_t i = 0; table.is_sparse && i < table.count; i++)
            assert(table.places[i] >= 0 && table.places[i] < table.rows * table.columns);
    }
    bsv_table_free(&table);
}

static void parse_npy(const char *bytes, int64_t length) {
    bsv_error error;
    bsv_npy npy;
    int64_t offset = 0;
    if (!bsv_is_npy(bytes, length) || bsv_npy_find_data(bytes, length, length, &offset, &error))
        return;
    char *header = calloc((size_t)offset + 1, 1);
    if (header &&
        !bsv_npy_parse(memcpy(header, bytes, (size_t)offset), offset, length, &npy, &error))
        assert(npy.offset + bsv_shape_count(&npy.shape) * npy.size == length);
    free(header);
}

/* A form feed parts a model from its shifts. */
static void parse_wannier(const bsv_document *document) {
    char *feed = strchr(document->text, '\f');
    if (feed)
        *feed = '\0';
    bsv_error error;
    bsv_wannier model, shifted = {0};
    if (!bsv_wannier_parse(&(bsv_document){document->text, (int64_t)strlen(document->text)}, &model,
                           &error) &&
        feed &&
        !bsv_wannier_shift(&(bsv_document){feed + 1, (int64_t)strlen(feed + 1)}, &model, &shifted,
                           &error))
        assert(shifted.vectors > 0 && shifted.orbitals == model.orbitals);
    bsv_wannier_free(&model);
    bsv_wannier_free(&shifted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const int64_t length = (int64_t)size;
    char *bytes = calloc(size + 1, 1);
    if (!bytes)
        return 0;
    memcpy(bytes, data, size);
    parse_npy(bytes, length);
    bsv_foreign_format(bytes, length);
    bsv_error error;
    bsv_document document;
    if (bsv_document_decode(bytes, length, &document, &error) == BSV_SUCCESS) {
        for (bsv_role role = BSV_ROLE_MATRIX; role <= BSV_ROLE_INDICES; role++)
            parse_table(&document, role, (bsv_text_options){0});
        parse_table(&document, BSV_ROLE_MATRIX,
                    (bsv_text_options){BSV_DECIMAL_COMMA, .skips_rows = true, .skipped_rows = 1});
        parse_table(&document, BSV_ROLE_MATRIX, (bsv_text_options){.kind = BSV_TABLE_TRIPLETS});
        parse_wannier(&document);
    }
    free(document.text);
    return 0;
}
