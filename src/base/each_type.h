/* Code that is compiled once for each scalar type has four copies of each external name. */
#pragma once

/* The names of the copies, in the order of bsv_type. */
#define BSV_EACH_TYPE(name) name##_s, name##_d, name##_c, name##_z
