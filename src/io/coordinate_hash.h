/* What is needed to compare the coordinates of two axes. Equal numbers count as such in any type.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t in_order, in_any_order, units;
} bsv_coordinate_hash;

/* Whether two axes differ in their coordinates, the order of those, or their units. */
static inline bool bsv_coordinates_differ(bsv_coordinate_hash one, bsv_coordinate_hash other) {
    return one.in_order != other.in_order || one.units != other.units;
}

/* Whether two axes have the same coordinates in different orders, whatever their units. */
static inline bool bsv_are_permuted(bsv_coordinate_hash one, bsv_coordinate_hash other) {
    return one.in_any_order == other.in_any_order && one.in_order != other.in_order;
}
