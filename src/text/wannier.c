#include "text/wannier.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/size.h"

enum { MOST_ORBITALS = 1 << 15, FARTHEST_CELL = 1 << 20 };

static bsv_code read_count(bsv_scanner *scanner, const char *what, int64_t most, int64_t *count,
                           bsv_error *error) {
    if (!bsv_scanner_has_number(scanner) && !bsv_scanner_next_line(scanner))
        return bsv_scanner_fail(scanner, error, "the file ends here, before %s", what);
    return bsv_scanner_integer(scanner, what, 1, most, count, error);
}

/* One line: R1 R2 R3 m n Re Im. `term` holds NaN where it has no entry yet. */
static bsv_code read_entry(bsv_scanner *scanner, int64_t orbitals, bool is_first, double degeneracy,
                           double complex *vector, double complex *term, bsv_error *error) {
    for (int axis = 0; axis < 3; axis++) {
        int64_t cell = 0;
        BSV_TRY(bsv_scanner_integer(scanner, "the lattice vector", -FARTHEST_CELL, FARTHEST_CELL,
                                    &cell, error));
        if (!is_first && creal(vector[axis]) != (double)cell)
            return bsv_scanner_fail(scanner, error,
                                    "the lattice vector changes before its %" PRId64
                                    " entries are complete",
                                    orbitals * orbitals);
        vector[axis] = (double)cell;
    }
    int64_t m = 0, n = 0;
    double re = 0, im = 0;
    BSV_TRY(bsv_scanner_integer(scanner, "the orbital m", 1, orbitals, &m, error));
    BSV_TRY(bsv_scanner_integer(scanner, "the orbital n", 1, orbitals, &n, error));
    BSV_TRY(bsv_scanner_real(scanner, "the real part", &re, error));
    BSV_TRY(bsv_scanner_real(scanner, "the imaginary part", &im, error));
    double complex *entry = &term[(m - 1) * orbitals + n - 1];
    if (!isfinite(re + im) || !isnan(creal(*entry)))
        return bsv_scanner_fail(scanner, error, "its entry is %s",
                                isfinite(re + im) ? "there twice" : "not finite");
    *entry = (re + im * I) / degeneracy;
    return bsv_scanner_end_line(scanner, error);
}

static bsv_code read_terms(bsv_scanner *scanner, const bsv_table *degeneracies, bsv_wannier *model,
                           bsv_error *error) {
    const int64_t size = model->orbitals * model->orbitals, entries = bsv_mul(size, model->vectors);
    bsv_scanner rest = *scanner;
    const int64_t lines = bsv_scanner_count_lines(&rest);
    if (lines != entries)
        return bsv_scanner_fail(&rest, error,
                                "the file ends here with %" PRId64 " entries; %" PRId64
                                " orbitals and %" PRId64 " lattice vectors call for %" PRId64,
                                lines, model->orbitals, model->vectors, entries);
    model->lattice = (bsv_table){model->vectors, 3, .count = 3 * model->vectors};
    model->terms = (bsv_table){model->vectors, size, entries, .is_complex = true};
    BSV_TRY(bsv_table_reserve(&model->lattice, model->lattice.count, error));
    BSV_TRY(bsv_table_reserve(&model->terms, entries, error));
    for (int64_t at = 0; at < entries; at++)
        model->terms.values[at] = NAN;
    for (int64_t at = 0; at < entries && bsv_scanner_next_line(scanner); at++)
        BSV_TRY(read_entry(
            scanner, model->orbitals, at % size == 0, creal(degeneracies->values[at / size]),
            model->lattice.values + at / size * 3, model->terms.values + at / size * size, error));
    return BSV_SUCCESS;
}

bsv_code bsv_wannier_parse(const bsv_document *document, bsv_wannier *model, bsv_error *error) {
    *model = (bsv_wannier){0};
    /* The first line is a comment, whatever it holds. */
    bsv_scanner scanner = bsv_scanner_start(document);
    scanner.next += strcspn(scanner.next, "\n");
    BSV_TRY(read_count(&scanner, "the orbital count", MOST_ORBITALS, &model->orbitals, error));
    BSV_TRY(bsv_scanner_end_line(&scanner, error));
    /* Each takes at least two bytes of the file. */
    BSV_TRY(read_count(&scanner, "the count of lattice vectors", bsv_max(document->length / 2, 1),
                       &model->vectors, error));
    bsv_table degeneracies = {0};
    bsv_code code = bsv_table_reserve(&degeneracies, model->vectors, error);
    for (int64_t i = 0, degeneracy = 0; code == BSV_SUCCESS && i < model->vectors; i++) {
        code = read_count(&scanner, "a degeneracy", FARTHEST_CELL, &degeneracy, error);
        degeneracies.values[i] = (double)degeneracy;
    }
    if (code == BSV_SUCCESS)
        code = bsv_scanner_end_line(&scanner, error);
    if (code == BSV_SUCCESS)
        code = read_terms(&scanner, &degeneracies, model, error);
    bsv_table_free(&degeneracies);
    return code;
}
