#include "text/wannier.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/size.h"

enum { MOST_ORBITALS = 1 << 15 };

typedef struct {
    bsv_scanner scanner;
    bsv_wannier *model;
    bool is_tb; /* a _tb.dat has each lattice vector once, in a line above its entries */
    bsv_table degeneracies;
} reader;

void bsv_wannier_free(bsv_wannier *model) {
    bsv_table_free(&model->lattice);
    bsv_table_free(&model->terms);
}

static bsv_code read_count(bsv_scanner *scanner, const char *what, int64_t most, int64_t *count,
                           bsv_error *error) {
    if (!bsv_scanner_has_number(scanner) && !bsv_scanner_next_line(scanner))
        return bsv_scanner_fail(scanner, error, "the file ends here, before %s", what);
    return bsv_scanner_integer(scanner, what, 1, most, count, error);
}

bsv_code bsv_wannier_read_cell(bsv_scanner *scanner, int64_t cell[3], bsv_error *error) {
    for (int axis = 0; axis < 3; axis++)
        BSV_TRY(bsv_scanner_integer(scanner, "the lattice vector", -BSV_FARTHEST_CELL,
                                    BSV_FARTHEST_CELL, &cell[axis], error));
    return BSV_SUCCESS;
}

/* A _tb.dat begins with the three axes of the crystal, where a _hr.dat has one count. */
static bsv_code skip_axes(reader *self, bsv_error *error) {
    bsv_scanner second = self->scanner;
    double unused = 0;
    self->is_tb = bsv_scanner_next_line(&second) &&
                  !bsv_scanner_real(&second, "the orbital count", &unused, error) &&
                  bsv_scanner_has_number(&second);
    for (int i = 0; self->is_tb && i < 3; i++) {
        bsv_scanner_next_line(&self->scanner);
        for (int k = 0; k < 3; k++)
            BSV_TRY(bsv_scanner_real(&self->scanner, "a coordinate of an axis", &unused, error));
        BSV_TRY(bsv_scanner_end_line(&self->scanner, error));
    }
    return BSV_SUCCESS;
}

static bsv_code read_heading(reader *self, bsv_error *error) {
    bsv_scanner *scanner = &self->scanner;
    bsv_wannier *model = self->model;
    bsv_scanner_step(scanner); /* the first line is a comment, whatever it holds */
    scanner->at = scanner->end;
    /* Each degeneracy takes at least two bytes of the file. */
    const int64_t most_vectors = bsv_max((int64_t)strlen(scanner->next) / 2, 1);
    BSV_TRY(skip_axes(self, error));
    BSV_TRY(read_count(scanner, "the orbital count", MOST_ORBITALS, &model->orbitals, error));
    BSV_TRY(bsv_scanner_end_line(scanner, error));
    BSV_TRY(
        read_count(scanner, "the count of lattice vectors", most_vectors, &model->vectors, error));
    BSV_TRY(bsv_table_reserve(&self->degeneracies, model->vectors, error));
    for (int64_t i = 0, degeneracy = 0; i < model->vectors; i++) {
        BSV_TRY(read_count(scanner, "a degeneracy", BSV_FARTHEST_CELL, &degeneracy, error));
        self->degeneracies.values[i] = (double)degeneracy;
    }
    return bsv_scanner_end_line(scanner, error);
}

/* Reads the rest of a line, "m n Re Im", into `term`, which holds NaN where it has no entry yet. */
static bsv_code read_entry(bsv_scanner *scanner, int64_t orbitals, double degeneracy,
                           double complex *term, bsv_error *error) {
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

static bsv_code read_term(reader *self, int64_t index, bsv_error *error) {
    bsv_scanner *scanner = &self->scanner;
    const bsv_wannier *model = self->model;
    const int64_t size = model->orbitals * model->orbitals;
    int64_t vector[3] = {0}, repeated[3] = {0};
    bsv_scanner first_line = *scanner;
    bsv_scanner_next_line(&first_line);
    BSV_TRY(bsv_wannier_read_cell(&first_line, vector, error));
    if (self->is_tb) {
        BSV_TRY(bsv_scanner_end_line(&first_line, error));
        *scanner = first_line;
    }
    for (int axis = 0; axis < 3; axis++)
        model->lattice.values[3 * index + axis] = (double)vector[axis];
    for (int64_t i = 0; i < size; i++) {
        bsv_scanner_next_line(scanner);
        if (!self->is_tb)
            BSV_TRY(bsv_wannier_read_cell(scanner, repeated, error));
        if (!self->is_tb && memcmp(vector, repeated, sizeof vector) != 0)
            return bsv_scanner_fail(
                scanner, error,
                "the lattice vector changes before its %" PRId64 " entries are complete", size);
        BSV_TRY(read_entry(scanner, model->orbitals, creal(self->degeneracies.values[index]),
                           model->terms.values + index * size, error));
    }
    return BSV_SUCCESS;
}

static bsv_code read_terms(reader *self, bsv_error *error) {
    bsv_wannier *model = self->model;
    const int64_t size = model->orbitals * model->orbitals, entries = bsv_mul(size, model->vectors);
    const int64_t needed = bsv_add(entries, self->is_tb ? model->vectors : 0);
    bsv_scanner rest = self->scanner;
    const int64_t lines = bsv_scanner_count_lines(&rest);
    /* A _tb.dat goes on with the position operator, which is not used. */
    if (lines < needed || (lines > needed && !self->is_tb))
        return bsv_scanner_fail(&rest, error,
                                "the file ends here with %" PRId64 " %s; %" PRId64
                                " orbitals and %" PRId64 " lattice vectors call for %" PRId64,
                                lines, self->is_tb ? "lines of terms" : "entries", model->orbitals,
                                model->vectors, needed);
    model->lattice = (bsv_table){model->vectors, 3, .count = 3 * model->vectors};
    model->terms = (bsv_table){model->vectors, size, entries, .is_complex = true};
    BSV_TRY(bsv_table_reserve(&model->lattice, model->lattice.count, error));
    BSV_TRY(bsv_table_reserve(&model->terms, entries, error));
    for (int64_t at = 0; at < entries; at++)
        model->terms.values[at] = NAN;
    for (int64_t i = 0; i < model->vectors; i++)
        BSV_TRY(read_term(self, i, error));
    return BSV_SUCCESS;
}

bsv_code bsv_wannier_parse(const bsv_document *document, bsv_wannier *model, bsv_error *error) {
    *model = (bsv_wannier){0};
    reader self = {bsv_scanner_start(document), .model = model};
    bsv_code code = read_heading(&self, error);
    if (code == BSV_SUCCESS)
        code = read_terms(&self, error);
    bsv_table_free(&self.degeneracies);
    return code;
}
