/* The limits of iterative refinement and of the condition estimate, which are the same on every
 * device. This file is plain C, so that the kernels can include it.
 *
 * A step of refinement solves A d = b − A x, and adds d to x. Progress is measured by the
 * componentwise error
 *
 *     maxᵢ |b − A x|ᵢ / (|A| |x| + |b|)ᵢ,
 *
 * because in a norm one large unknown would hide what poor pivots did to the others. See Arioli,
 * Demmel and Duff, "Solving sparse linear systems with sparse backward error", SIAM J. Matrix Anal.
 * Appl., 1989. */
#pragma once

/* Refinement ends after BSV_MAX_REFINEMENTS steps, when the componentwise error is down to
 * BSV_REFINED_EPSILONS times eps, or when a step no longer halves that error. */
enum { BSV_MAX_REFINEMENTS = 5, BSV_REFINED_EPSILONS = 8 };

/* A condition estimate is not trusted if its last solve, A y = e, leaves a misfit ‖A y − e‖₁ of
 * this much. The reason is that for a singular A no y has a misfit much below 1, if the unit vector
 * e picks the largest entry of a left null vector. */
#define BSV_SINGULAR_MISFIT 0.5
