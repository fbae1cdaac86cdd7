/* The verifier of inv measures I − A X. */
#include "linalg/wide/verification.h"

const bsv_cpu_implementation TYPED(bsv_inv_verifier) = BSV_VERIFIER(TYPED(bsv_verifier_bytes),
                                                                    TYPED(bsv_verify_system));
