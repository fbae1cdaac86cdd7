/* Tells a caller at run time which version of the library it has loaded. */
#include "batchsolve.h"

const char *bsv_version(void) {
    return BSV_VERSION;
}
