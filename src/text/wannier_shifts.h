/* Wannier90's _wsvec.dat. For each entry of each H(R) it lists the N shifts T that bring the two
 * orbitals nearest to each other, and the entry is shared equally among them:
 *
 *     H(k)[m,n] = Σ over R and T of exp(2πi k·(R + T)) H(R)[m,n] / (N · degeneracy(R)).
 *
 * See Pizzi et al., "Wannier90 as a community code" (2020), on minimal-distance replica selection.
 */
#pragma once

#include "text/wannier.h"

/* Applies `shifts`, the text of a _wsvec.dat, to `model`. The result `*shifted` has one term for
 * each distinct vector R + T. Free it even after a failure. */
bsv_code bsv_wannier_shift(const bsv_document *shifts, const bsv_wannier *model,
                           bsv_wannier *shifted, bsv_error *error);
