/* Wannier90's _hr.dat and _tb.dat: the matrices H(R) of a tight-binding model,
 *
 *     H(k) = Σ over R of exp(2πi k·R) H(R) / degeneracy(R).
 *
 * The Wannier90 User Guide has both formats, under "Files". */
#pragma once

#include "text/table.h"

/* The largest magnitude that a component of a lattice vector may have. */
enum { BSV_FARTHEST_CELL = 1 << 20 };

/* A model with one matrix H(R), of orbitals × orbitals, for each of `vectors` lattice vectors R. */
typedef struct {
    int64_t orbitals, vectors;
    bsv_table lattice; /* vectors × 3 */
    bsv_table terms;   /* each H(R) divided by its degeneracy, row by row */
} bsv_wannier;

/* Reads a _hr.dat or a _tb.dat into `*model`. Free the model even after a failure. */
bsv_code bsv_wannier_parse(const bsv_document *document, bsv_wannier *model, bsv_error *error);

/* Frees the model's tables. */
void bsv_wannier_free(bsv_wannier *model);

/* Reads a lattice vector, the next three integers of the line, into `cell`. */
bsv_code bsv_wannier_read_cell(bsv_scanner *scanner, int64_t cell[3], bsv_error *error);
