/* The method `simd` solves one small matrix in each vector lane. It is compiled for each
 * instruction set, and the copy with the widest vectors that the processor has is the one that
 * runs. */
#pragma once

#include "cpu/implementation.h"

enum { BSV_SIMD_MAX_SIZE = 16 };

typedef enum { BSV_PORTABLE, BSV_AVX2, BSV_AVX512 } bsv_instruction_set;

/* The widest that the processor has and the variable BATCHSOLVE_SIMD allows. */
bsv_instruction_set bsv_widest_instruction_set(void);

/* Its name, as that variable takes it. */
const char *bsv_instruction_set_name(bsv_instruction_set set);

#ifdef __x86_64__
#define BSV_EACH_SET(copies, name)                                                                 \
    copies(name##_portable), copies(name##_avx2), copies(name##_avx512)
#else
#define BSV_EACH_SET(copies, name) copies(name##_portable)
#endif

/* As BSV_PICK_BY_TYPE, for the copies of a `simd` method. */
#define BSV_PICK_BY_INSTRUCTION_SET(picker, name)                                                  \
    extern const bsv_cpu_implementation BSV_EACH_SET(BSV_EACH_TYPE, name);                         \
    static const bsv_cpu_implementation *picker(const bsv_problem *problem) {                      \
        static const bsv_cpu_implementation *const copies[] = {                                    \
            BSV_EACH_SET(BSV_ADDRESS_OF_EACH_TYPE, name)};                                         \
        return copies[bsv_widest_instruction_set() * BSV_TYPE_COUNT + problem->type];              \
    }
