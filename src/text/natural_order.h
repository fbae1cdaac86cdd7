/* The natural order of file names, in which numbers compare by their values, so 2 is before 10. */
#pragma once

#include <stdint.h>

/* Sorts `count` names into natural order. */
void bsv_sort_naturally(char **names, int64_t count);

/* Returns the index of the first name that is out of numerical order in a way that a shell's
 * sorting explains, or 0 if there is none. */
int64_t bsv_first_misplaced(char *const *names, int64_t count);
