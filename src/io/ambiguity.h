/* Refuses ambiguous inputs, which are those that can mean two things. Each message says how to
 * settle the ambiguity, usually with a flag. */
#pragma once

#include "io/source.h"

/* Refuses a sparse operand that may be either CSR or CSC, or that has entries in only one triangle,
 * unless `request` or `options` settle its meaning. The message does not name the operand. */
bsv_code bsv_refuse_ambiguous_source(const bsv_source *source, const bsv_input_request *request,
                                     const bsv_options *options, bsv_error *error);

/* Refuses the operands `a` and `b` if it is unclear whether they are row-major or column-major, if
 * their orders differ, or if their named dimensions do not match. `b` is all zeros if the problem
 * has one operand. */
bsv_code bsv_refuse_ambiguous_pair(const bsv_source *a, const bsv_source *b,
                                   const bsv_input_request *request, const bsv_problem *problem,
                                   bsv_error *error);

/* Looks for a matrix /B beside A, for an operation whose B is optional and was not named. Sets
 * `*path` to "/B" if that is marked as A's overlap matrix, and to NULL otherwise. Refuses a /B that
 * has no such mark if its shape fits A, or if it cannot be opened. */
bsv_code bsv_find_partner(const bsv_source *a, const bsv_input_request *request,
                          const bsv_operation *operation, const char **path, bsv_error *error);

/* Refuses any of `files` that batchsolve began and did not finish, because the unwritten parts
 * would read as zeros. */
bsv_code bsv_refuse_unfinished(const bsv_files *files, bsv_error *error);
