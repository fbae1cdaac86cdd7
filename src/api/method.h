/* The catalogue of methods. It needs no GPU, so that a job can be planned anywhere. */
#pragma once

#include "ops/backend.h"
#include "ops/operation.h"
#include "sparse/pivots.h"

typedef struct {
    const bsv_operation *operation;
    const char *name;
    const char *summary;
    bsv_device device;
    bsv_method_id id;
    bsv_method_id retry; /* the CPU method for items that this one leaves in doubt */
    bool is_sparse;      /* it takes sparse problems, and no others */
    int64_t max_size;    /* the largest n, or 0 */
    bool (*suits)(const bsv_problem *problem); /* whether `auto` prefers it; NULL for always */
    const char *(*why_not)(const bsv_problem *problem); /* NULL, or giving NULL, if it serves */
    /* The least that a block of threads needs; NULL if every GPU has that. */
    int64_t (*shared_memory)(const bsv_problem *problem);
} bsv_method;

/* In the order that `auto` prefers them, and closed by one without an operation. */
extern const bsv_method bsv_methods[];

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

/* Adds what the method needs to a pattern's analysis, unless that is there: see bsv_choose_pivots.
 */
bsv_code bsv_method_complete_analysis(const bsv_method *method, bsv_analysis *analysis,
                                      int64_t items, bsv_sample_reader read, void *context,
                                      int64_t limit, bsv_error *error);

/* Indexed by bsv_device, and closed by NULL. */
extern const char *const bsv_device_names[];
const char *bsv_device_name(bsv_device device);
