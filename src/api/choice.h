/* Chooses among an operation's methods. Nothing here needs a GPU. */
#pragma once

#include "core/backend.h"

/* Sets `*device` to the device of the method `name`, if it runs on only one. For "auto" it does
 * nothing. It refuses an unknown name, and a method that does not run on the `*device` asked
 * for. */
bsv_code bsv_method_device(const bsv_operation *operation, const char *name, bsv_device *device,
                           bsv_error *error);

/* Sets `*method` to the method `name` on `device`. For "auto" it takes the first method that serves
 * and suits the problem, or else the last that serves it. If none does, it fails with the
 * reasons. */
bsv_code bsv_method_choose(const bsv_problem *problem, const char *name, bsv_device device,
                           const bsv_method **method, bsv_error *error);

/* Works like bsv_method_choose, for a GPU whose thread blocks can have `shared_memory` bytes of
 * shared memory. 0 means that the amount is not known. */
bsv_code bsv_method_choose_within(const bsv_problem *problem, const char *name, bsv_device device,
                                  int64_t shared_memory, const bsv_method **method,
                                  bsv_error *error);

/* Returns whether the method is a good choice for the problem. A method that is not may still be
 * chosen, if its device has no better one. */
bool bsv_method_suits(const bsv_method *method, const bsv_problem *problem);

/* Adds what the method needs to the analysis of a sparse pattern. It does nothing if the pattern
 * lacks full structural rank. */
bsv_code bsv_method_complete_analysis(const bsv_method *method, bsv_analysis *analysis,
                                      const bsv_analysis_input *input, bsv_error *error);
