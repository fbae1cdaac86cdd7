#include "core/samples.h"

#include "base/random.h"

/* Returns a part of entry (i, j) of the matrix with that `key`. `part` is 0 for the real part and 1
 * for the imaginary part. */
static double entry(const bsv_samples *samples, uint64_t key, int64_t i, int64_t j, int part) {
    const int64_t n = samples->size;
    const bool is_mirror = samples->kind != BSV_SAMPLE_GENERAL && i < j;
    const double value =
        bsv_random_uniform(key, (uint64_t)(2 * (is_mirror ? j * n + i : i * n + j) + part));
    if (samples->kind == BSV_SAMPLE_GENERAL || i != j)
        return is_mirror && part ? -value : value;
    if (part)
        return 0;
    /* The magnitudes off the diagonal of a row sum to less than √2 (n − 1). So adding 2n makes the
     * matrix diagonally dominant, and thus positive definite. */
    return samples->kind == BSV_SAMPLE_SPD ? value + 2 * (double)n : value;
}

uint64_t bsv_sample_key(const bsv_samples *samples, int64_t item) {
    return bsv_random_bits(bsv_random_bits(samples->seed, 0), (uint64_t)item);
}

void bsv_sample_rows(const bsv_samples *samples, int64_t first, int64_t count, void *rows) {
    const int64_t n = samples->size;
    const int parts = bsv_type_is_complex(samples->type) ? 2 : 1;
    int64_t at = 0;
    for (int64_t row = first; row < first + count; row++) {
        const uint64_t key = bsv_sample_key(samples, row / n);
        for (int64_t j = 0, i = row % n; j < n; j++)
            for (int part = 0; part < parts; part++)
                bsv_store_real(samples->type, rows, at++, entry(samples, key, i, j, part));
    }
}
