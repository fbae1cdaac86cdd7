/* libFuzzer's entry to every reader of text and .npy headers. scripts/fuzz.sh runs it. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "text/npy.h"
#include "text/wannier.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse_table(const bsv_document *document, bsv_role role, bsv_decimal decimal) {
    bsv_error error;
    bsv_table table;
    if (bsv_table_parse(document, role, decimal, &table, &error) == BSV_SUCCESS) {
        assert(table.rows > 0 && table.columns > 0);
        assert(table.is_sparse || table.count == table.rows * table.columns);
        for (int64_t i = 0; table.is_sparse && i < table.count; i++)
            assert(table.places[i] >= 0 && table.places[i] < table.rows * table.columns);
    }
    bsv_table_free(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    bsv_error error;
    bsv_npy npy;
    const int64_t length = (int64_t)size;
    if (bsv_is_npy((const char *)data, length) &&
        !bsv_npy_parse((const char *)data, length, length, &npy, &error))
        for (int64_t i = 0; i < bsv_shape_count(&npy.shape); i++)
            bsv_npy_value(&npy, data + npy.offset + i * npy.size);

    char *bytes = malloc(size + 1);
    if (!bytes)
        return 0;
    memcpy(bytes, data, size);
    bsv_document document;
    if (bsv_document_decode(bytes, length, &document, &error) == BSV_SUCCESS) {
        for (bsv_role role = BSV_ROLE_MATRIX; role <= BSV_ROLE_INDICES; role++)
            parse_table(&document, role, BSV_DECIMAL_AUTO);
        parse_table(&document, BSV_ROLE_MATRIX, BSV_DECIMAL_COMMA);
        bsv_wannier model;
        bsv_wannier_parse(&document, &model, &error);
        bsv_table_free(&model.lattice);
        bsv_table_free(&model.terms);
    }
    free(document.text);
    return 0;
}
