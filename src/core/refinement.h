/* Limits that every device keeps when it solves a system. Plain C, shared with the kernels. */
#pragma once

/* Refinement goes by the componentwise error, the largest |b − A x|ᵢ / (|A| |x| + |b|)ᵢ, since in a
 * norm one large unknown hides what bad pivots did to the others. It ends at this many eps, or when
 * a step no longer halves that error. */
enum { BSV_MAX_REFINEMENTS = 5, BSV_REFINED_EPSILONS = 8 };

/* For singular A, no y has ‖A y − e‖₁ much below 1 when e picks the largest entry of a left null
 * vector. So a condition estimate whose last solve leaves this much cannot be trusted. */
#define BSV_SINGULAR_MISFIT 0.5
