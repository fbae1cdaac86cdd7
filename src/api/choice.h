/* Chooses among an operation's methods. It needs no GPU. */
#pragma once

#include "core/backend.h"

/* Narrows `*device` to that of the method `name`, which may be "auto". Refuses an unknown name,
 * and a method of another device. */
bsv_code bsv_method_device(const bsv_operation *operation, const char *name, bsv_device *device,
                           bsv_error *error);

/* The method `name`, or for "auto" the fastest on `device` that serves the problem. */
bsv_code bsv_method_choose(const bsv_problem *problem, const char *name, bsv_device device,
                           const bsv_method **method, bsv_error *error);

/* The same for a GPU whose blocks have that much shared memory; 0 if that is not known. */
bsv_code bsv_method_choose_within(const bsv_problem *problem, const char *name, bsv_device device,
                                  int64_t shared_memory, const bsv_method **method,
                                  bsv_error *error);

/* False for a method that serves the problem only for want of a better one on its device. */
bool bsv_method_suits(const bsv_method *method, const bsv_problem *problem);

/* Adds what the method needs to a pattern's analysis, unless that is there. */
bsv_code bsv_method_complete_analysis(const bsv_method *method, bsv_analysis *analysis,
                                      const bsv_analysis_input *input, bsv_error *error);
