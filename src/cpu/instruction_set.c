#include "cpu/instruction_set.h"

#include <stdlib.h>
#include <string.h>

const char *bsv_instruction_set_name(bsv_instruction_set set) {
    static const char *const names[] = {"portable", "avx2", "avx512"};
    return names[set];
}

static bsv_instruction_set find_widest(void) {
    bsv_instruction_set widest = BSV_PORTABLE;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        widest = __builtin_cpu_supports("avx512dq") ? BSV_AVX512 : BSV_AVX2;
#endif
    const char *limit = getenv("BATCHSOLVE_SIMD");
    for (bsv_instruction_set set = BSV_PORTABLE; limit && set < widest; set++)
        if (strcmp(limit, bsv_instruction_set_name(set)) == 0)
            return set;
    return widest;
}

/* It is asked for each small product, so the environment is read only once. */
bsv_instruction_set bsv_widest_instruction_set(void) {
    static _Atomic int known = -1;
    if (known < 0)
        known = (int)find_widest();
    return (bsv_instruction_set)known;
}
