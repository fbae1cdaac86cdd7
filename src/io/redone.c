#include "io/redone.h"

#include <stdlib.h>

bsv_code bsv_redone_add(bsv_redone *redone, int64_t item, int64_t run, bsv_error *error) {
    if (redone->count == redone->capacity) {
        const size_t capacity = 2 * (size_t)redone->count + 16;
        for (int i = 0; i < 2; i++) {
            int64_t **array = i == 0 ? &redone->items : &redone->runs;
            int64_t *longer = reallocarray(*array, capacity, sizeof *longer);
            if (!longer)
                return BSV_OUT_OF_MEMORY(error);
            *array = longer;
        }
        redone->capacity = (int64_t)capacity;
    }
    redone->items[redone->count] = item;
    redone->runs[redone->count++] = run;
    return BSV_SUCCESS;
}

int64_t bsv_redone_before(const bsv_redone *redone, int64_t item) {
    int64_t low = 0, high = redone->count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (redone->items[middle] < item)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void bsv_redone_free(bsv_redone *redone) {
    free(redone->items);
    free(redone->runs);
    *redone = (bsv_redone){0};
}
