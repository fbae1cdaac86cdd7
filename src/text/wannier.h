/* Wannier90's _hr.dat and _tb.dat: the matrices H(R) of a tight-binding model,
 *
 *     H(k) = Σ over R of exp(2πi k·R) H(R) / degeneracy(R).
 *
 * The Wannier90 User Guide has both formats, under "Files". */
#pragma once

#include "text/table.h"

enum { BSV_FARTHEST_CELL = 1 << 20 };

typedef struct {
    int64_t orbitals, vectors;
    bsv_table lattice; /* vectors × 3 */
    bsv_table terms;   /* each H(R) divided by its degeneracy, row by row */
} bsv_wannier;

/* Free the model also after a failure. */
bsv_code bsv_wannier_parse(const bsv_document *document, bsv_wannier *model, bsv_error *error);
void bsv_wannier_free(bsv_wannier *model);

/* For the readers: three whole numbers of the line. */
bsv_code bsv_wannier_read_cell(bsv_scanner *scanner, int64_t cell[3], bsv_error *error);
