#include "text/wannier_shifts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"

/* The share of one entry of H(R) that goes to the lattice vector `cell`. The same struct serves to
 * sort and look up the model's own lattice vectors. */
typedef struct {
    int64_t cell[3];
    int64_t index; /* of the entry among all the model's terms, or of the vector */
    int64_t ways;  /* N, the number of shifts among which the entry is shared */
} share;

typedef struct {
    bsv_scanner scanner;
    const bsv_wannier *model;
    share *vectors, *shares;
    int64_t share_count;
    bool *is_listed; /* for each entry */
} reader;

static int compare_cells(const void *left, const void *right) {
    const share *a = left, *b = right;
    for (int axis = 0; axis < 3; axis++)
        if (a->cell[axis] != b->cell[axis])
            return a->cell[axis] < b->cell[axis] ? -1 : 1;
    return 0;
}

/* Orders shares by cell and then by entry, so that every machine sums them in the same order. */
static int compare_shares(const void *left, const void *right) {
    const int64_t a = ((const share *)left)->index, b = ((const share *)right)->index;
    const int by_cell = compare_cells(left, right);
    return by_cell != 0 ? by_cell : (a > b) - (a < b);
}

static bsv_code next_line(bsv_scanner *scanner, bsv_error *error) {
    BSV_TRY(bsv_scanner_end_line(scanner, error));
    if (!bsv_scanner_next_line(scanner))
        return bsv_scanner_fail(
            scanner, error, "the file ends here, before every entry of the model has its shifts");
    return BSV_SUCCESS;
}

/* Reads the shifts of one entry: a line "R1 R2 R3 m n", a line with N, and a line for each T. */
static bsv_code read_entry(reader *self, bsv_error *error) {
    bsv_scanner *scanner = &self->scanner;
    const int64_t orbitals = self->model->orbitals;
    share entry = {0};
    int64_t m = 0, n = 0;
    BSV_TRY(next_line(scanner, error));
    BSV_TRY(bsv_wannier_read_cell(scanner, entry.cell, error));
    BSV_TRY(bsv_scanner_integer(scanner, "the orbital m", 1, orbitals, &m, error));
    BSV_TRY(bsv_scanner_integer(scanner, "the orbital n", 1, orbitals, &n, error));
    const share *vector =
        bsearch(&entry, self->vectors, (size_t)self->model->vectors, sizeof entry, compare_cells);
    if (!vector)
        return bsv_scanner_fail(scanner, error, "the model has no such lattice vector");
    entry.index = (vector->index * orbitals + m - 1) * orbitals + n - 1;
    if (self->is_listed[entry.index])
        return bsv_scanner_fail(scanner, error, "its entry is there twice");
    self->is_listed[entry.index] = true;
    BSV_TRY(next_line(scanner, error));
    BSV_TRY(bsv_scanner_integer(scanner, "the count of shifts", 1, BSV_FARTHEST_CELL, &entry.ways,
                                error));
    for (int64_t i = 0; i < entry.ways; i++) {
        int64_t shift[3];
        BSV_TRY(next_line(scanner, error));
        BSV_TRY(bsv_wannier_read_cell(scanner, shift, error));
        share *added = &self->shares[self->share_count++];
        *added = entry;
        for (int axis = 0; axis < 3; axis++)
            added->cell[axis] += shift[axis];
    }
    return BSV_SUCCESS;
}

static bsv_code read_shares(reader *self, bsv_error *error) {
    const bsv_wannier *model = self->model;
    bsv_scanner *scanner = &self->scanner;
    bsv_scanner_step(scanner); /* the first line is a comment, whatever it holds */
    scanner->at = scanner->end;
    bsv_scanner rest = *scanner;
    self->shares = calloc((size_t)bsv_scanner_count_lines(&rest) + 1, sizeof(share));
    self->vectors = calloc((size_t)model->vectors, sizeof(share));
    self->is_listed = calloc((size_t)model->terms.count, sizeof(bool));
    if (!self->shares || !self->vectors || !self->is_listed)
        return BSV_OUT_OF_MEMORY(error);
    for (int64_t i = 0; i < model->vectors; i++) {
        self->vectors[i].index = i;
        for (int axis = 0; axis < 3; axis++)
            self->vectors[i].cell[axis] = (int64_t)creal(model->lattice.values[3 * i + axis]);
    }
    qsort(self->vectors, (size_t)model->vectors, sizeof(share), compare_shares);
    for (int64_t i = 0; i < model->terms.count; i++)
        BSV_TRY(read_entry(self, error));
    BSV_TRY(bsv_scanner_end_line(scanner, error));
    if (bsv_scanner_next_line(scanner))
        return bsv_scanner_fail(scanner, error, "it has more than the model's %" PRId64 " entries",
                                model->terms.count);
    return BSV_SUCCESS;
}

static bool starts_vector(const share *shares, int64_t i) {
    return i == 0 || compare_cells(&shares[i - 1], &shares[i]) != 0;
}

static bsv_code add_up_shares(const reader *self, bsv_wannier *shifted, bsv_error *error) {
    const bsv_wannier *model = self->model;
    const share *shares = self->shares;
    const int64_t size = model->orbitals * model->orbitals;
    qsort(self->shares, (size_t)self->share_count, sizeof(share), compare_shares);
    int64_t vectors = 0;
    for (int64_t i = 0; i < self->share_count; i++)
        vectors += starts_vector(shares, i);
    const int64_t entries = bsv_mul(vectors, size);
    if (bsv_mul(entries, sizeof(double complex)) > bsv_host_memory() / 4)
        return BSV_FAIL(error, BSV_INVALID,
                        "its %" PRId64 " lattice vectors need more memory than this machine has",
                        vectors);
    *shifted = (bsv_wannier){model->orbitals,
                             vectors,
                             {vectors, 3, .count = 3 * vectors},
                             {vectors, size, entries, .is_complex = true}};
    BSV_TRY(bsv_table_reserve(&shifted->lattice, 3 * vectors, error));
    BSV_TRY(bsv_table_reserve(&shifted->terms, entries, error));
    memset(shifted->terms.values, 0, (size_t)entries * sizeof(double complex));
    for (int64_t i = 0, vector = -1; i < self->share_count; i++) {
        vector += starts_vector(shares, i);
        for (int axis = 0; axis < 3; axis++)
            shifted->lattice.values[3 * vector + axis] = (double)shares[i].cell[axis];
        shifted->terms.values[vector * size + shares[i].index % size] +=
            model->terms.values[shares[i].index] / (double)shares[i].ways;
    }
    return BSV_SUCCESS;
}

bsv_code bsv_wannier_shift(const bsv_document *shifts, const bsv_wannier *model,
                           bsv_wannier *shifted, bsv_error *error) {
    *shifted = (bsv_wannier){0};
    reader self = {bsv_scanner_start(shifts), .model = model};
    bsv_code code = read_shares(&self, error);
    if (code == BSV_SUCCESS)
        code = add_up_shares(&self, shifted, error);
    free(self.vectors);
    free(self.shares);
    free(self.is_listed);
    return code;
}
