/* Picks the copy of a `simd` method with the widest vectors that the processor has. */
#include <stdlib.h>
#include <string.h>

#include "cpu/simd/methods.h"

#ifdef __x86_64__
#define COPIES(name)                                                                               \
    {                                                                                              \
        {BSV_ADDRESS_OF_EACH_TYPE(name##_portable)}, {BSV_ADDRESS_OF_EACH_TYPE(name##_avx2)}, {    \
            BSV_ADDRESS_OF_EACH_TYPE(name##_avx512)                                                \
        }                                                                                          \
    }
#else
#define COPIES(name)                                                                               \
    {                                                                                              \
        { BSV_ADDRESS_OF_EACH_TYPE(name##_portable) }                                              \
    }
#endif

typedef enum { PORTABLE, AVX2, AVX512, SET_COUNT } instruction_set;

static instruction_set widest_set(void) {
#ifdef __x86_64__
    const char *limit = getenv("BATCHSOLVE_SIMD");
    if (!__builtin_cpu_supports("avx2") || (limit && strcmp(limit, "portable") == 0))
        return PORTABLE;
    return !__builtin_cpu_supports("avx512dq") || (limit && strcmp(limit, "avx2") == 0) ? AVX2
                                                                                        : AVX512;
#else
    return PORTABLE;
#endif
}

const bsv_cpu_method *bsv_simd_method(bsv_method_id id, bsv_type type) {
    static const struct {
        bsv_method_id id;
        const bsv_cpu_method *copies[SET_COUNT][BSV_TYPE_COUNT];
    } methods[] = {{BSV_EIGH_SIMD, COPIES(bsv_simd_eigh)},
                   {BSV_DENSE_SOLVE_SIMD, COPIES(bsv_simd_solve)},
                   {BSV_CHOLESKY_SIMD, COPIES(bsv_simd_cholesky)}};
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
        if (methods[i].id == id)
            return methods[i].copies[widest_set()][type];
    return NULL;
}
