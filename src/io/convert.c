#include "io/convert.h"

#include <float.h>
#include <math.h>
#include <string.h>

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

void bsv_transpose_items(void *items, int64_t count, int64_t rows, int64_t columns, int64_t size,
                         void *scratch) {
    const int64_t bytes = rows * columns * size, words = size / 4;
    for (char *item = items; item < (char *)items + count * bytes; item += bytes) {
        memcpy(scratch, item, (size_t)bytes);
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < columns; j++)
                for (int64_t word = 0; word < words; word++)
                    memcpy(item + (j * rows + i) * size + 4 * word,
                           (char *)scratch + (i * columns + j) * size + 4 * word, 4);
    }
}
