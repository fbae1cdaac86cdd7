/* The verifier of solve measures b − A x. */
#include "linalg/wide/verification.h"

const bsv_cpu_implementation TYPED(bsv_solve_verifier) = BSV_VERIFIER(TYPED(bsv_verifier_bytes),
                                                                      TYPED(bsv_verify_system));
