/* The verifier of lstsq measures Aᴴ(b − A x). */
#include "linalg/wide/verification.h"

const bsv_cpu_implementation TYPED(bsv_lstsq_verifier) = BSV_VERIFIER(TYPED(bsv_verifier_bytes),
                                                                      TYPED(bsv_verify_system));
