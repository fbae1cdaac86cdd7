/* The sparse matrix that scipy.sparse.save_npz stores as several arrays of an archive. */
#pragma once

#include "formats/container.h"

/* If the variables of `self` are such a matrix, or bare indptr, indices and data, this makes them
 * the sparse matrix A. The formats COO, BSR and DIA become CSR in memory. */
bsv_code bsv_scipy_sparse_gather(bsv_container *self, bsv_error *error);
