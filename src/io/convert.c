#include "io/convert.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/view.h"

void bsv_convert(bsv_type from, const void *source, bsv_type to, void *target, int64_t count,
                 int64_t elements) {
    const bool from_double = bsv_type_is_double(from), to_double = bsv_type_is_double(to);
    const int64_t parts = bsv_type_is_complex(from) ? 2 * elements : elements;
    const int64_t spread = bsv_type_is_complex(to) && !bsv_type_is_complex(from) ? 2 : 1;
    if (spread > 1)
        memset(target, 0, (size_t)(count * elements * bsv_type_size(to)));
    for (int64_t first = 0; first < count * parts; first += parts) {
        double largest = 0;
        for (int64_t i = first; i < first + parts; i++) {
            const double x = bsv_load_real(from, source, i);
            largest = fabs(x) > largest ? fabs(x) : largest;
            bsv_store_real(to, target, spread * i, x);
        }
        if (from_double && !to_double && largest > 0 && largest < FLT_MIN)
            ((float *)target)[spread * first] = NAN;
    }
}

void bsv_reverse_axes(void *items, int64_t count, const bsv_shape *shape, int64_t size,
                      void *scratch) {
    bsv_view_copy_job job = {{scratch, .element_bytes = size}, .count = bsv_shape_count(shape)};
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; stride *= shape->dims[axis--])
        bsv_view_append(&job.view, shape->dims[axis], stride);
    for (int64_t item = 0; item < count; item++) {
        job.packed = (char *)items + item * job.count * size;
        memcpy(scratch, job.packed, (size_t)(job.count * size));
        bsv_view_copy(&job);
    }
}
