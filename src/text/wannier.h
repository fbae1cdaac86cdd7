/* Wannier90's _hr.dat: the matrices H(R) of a tight-binding model. */
#pragma once

#include "text/table.h"

typedef struct {
    int64_t orbitals, vectors;
    bsv_table lattice; /* vectors × 3 */
    bsv_table terms;   /* each H(R) divided by its degeneracy, row by row */
} bsv_wannier;

/* Free both tables also after a failure. */
bsv_code bsv_wannier_parse(const bsv_document *document, bsv_wannier *model, bsv_error *error);
