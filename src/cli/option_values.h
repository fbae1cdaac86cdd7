/* The kinds of option values that only the program has. Each comment gives the type of the member
 * that the value is stored in. */
#pragma once

#include "core/option_parser.h"

extern const bsv_value_kind bsv_duration_value; /* a double, in seconds */
extern const bsv_value_kind bsv_bytes_value;    /* an int64_t */
extern const bsv_value_kind bsv_gpus_value;     /* a bsv_gpu_list */
extern const bsv_value_kind bsv_files_value;    /* a bsv_file_list, filled from several words */
