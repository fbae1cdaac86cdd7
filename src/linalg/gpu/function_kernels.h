/* The GPU methods of the matrix functions. That of sqrtm, logm or powm takes up to three steps:
 *
 *  1. A method of eigh decomposes the Hermitian items, and leaves V in the place of the result.
 *  2. bsv_launch_compose turns that into V f(Λ) Vᴴ. It makes the other items BSV_PENDING.
 *  3. The `first_try` of the method's entry, if it has one, solves those by their Schur form.
 *
 * The series of expm is much faster than eigh, so there the `first_try` comes first. It makes the
 * Hermitian items BSV_PENDING, and the other two steps and their retry serve only those. */
#pragma once

#include "cuda/device/crew_batch.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The `task` of a method's entry. */
enum { BSV_POWER, BSV_ROOT, BSV_LOGARITHM, BSV_EXPONENTIAL };

/* It reads the batch's `pairs`, and keeps their residuals. */
bsv_crew_launcher bsv_launch_compose;

/* The retry of the Hermitian items. */
bsv_crew_launcher bsv_launch_function_retry;

#ifdef __cplusplus
}
#endif
