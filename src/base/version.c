#include "batchsolve.h"

const char *bsv_version(void) {
    return BSV_VERSION;
}
