/* Chooses the instruction set for the method `simd`, which solves one small matrix in each lane of
 * a SIMD vector. The method is compiled for each instruction set, and the copy that runs is the one
 * with the widest vectors that the processor has. */
#pragma once

#include "cpu/implementation.h"

/* The largest n that the method `simd` serves. */
enum { BSV_SIMD_MAX_SIZE = 16 };

/* The instruction sets, from the narrowest vectors to the widest. */
typedef enum { BSV_PORTABLE, BSV_AVX2, BSV_AVX512 } bsv_instruction_set;

/* Returns the widest set that the processor has and the environment variable BATCHSOLVE_SIMD
 * allows. */
bsv_instruction_set bsv_widest_instruction_set(void);

/* Returns the name of a set, as BATCHSOLVE_SIMD takes it. */
const char *bsv_instruction_set_name(bsv_instruction_set set);

/* BSV_EACH_SET applies the macro `copies` to the name of a method in each instruction set. */
#ifdef __x86_64__
#define BSV_EACH_SET(copies, name)                                                                 \
    copies(name##_portable), copies(name##_avx2), copies(name##_avx512)
#else
#define BSV_EACH_SET(copies, name) copies(name##_portable)
#endif

/* Defines `picker`, a bsv_cpu_picker that chooses among the copies of the `simd` implementation
 * `name` by instruction set and by type. */
#define BSV_PICK_BY_INSTRUCTION_SET(picker, name)                                                  \
    extern const bsv_cpu_implementation BSV_EACH_SET(BSV_EACH_TYPE, name);                         \
    static const bsv_cpu_implementation *picker(const bsv_problem *problem) {                      \
        static const bsv_cpu_implementation *const copies[] = {                                    \
            BSV_EACH_SET(BSV_ADDRESS_OF_EACH_TYPE, name)};                                         \
        return copies[bsv_widest_instruction_set() * BSV_TYPE_COUNT + problem->type];              \
    }
