#include "io/transfer.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"

#define STRETCH_BYTES (8 * BSV_MIB)

bsv_type bsv_wide_type(const bsv_dataset *dataset) {
    return bsv_type_of(dataset->content == BSV_NUMBERS && bsv_type_is_complex(dataset->type), true);
}

int64_t bsv_wide_numbers(const bsv_dataset *dataset) {
    return bsv_mul(bsv_shape_count(&dataset->item),
                   bsv_type_is_complex(bsv_wide_type(dataset)) ? 2 : 1);
}

bsv_code bsv_write_wide(const bsv_transfer_target *to, int dataset, int64_t at, int64_t count,
                        double *numbers, bsv_error *error) {
    const bsv_dataset *described = &to->layout->datasets[dataset];
    const int64_t all = count * bsv_wide_numbers(described);
    char *bytes = (char *)numbers;
    for (int64_t i = 0; described->content != BSV_NUMBERS && i < all; i++) {
        const int64_t whole = fabs(numbers[i]) < 0x1p62 ? (int64_t)numbers[i] : -1;
        if (described->content == BSV_COUNTS)
            memcpy(bytes + 8 * i, &whole, 8);
        else
            memcpy(bytes + 4 * i, &(int32_t){(int32_t)whole}, 4);
    }
    for (int64_t i = 0;
         described->content == BSV_NUMBERS && !bsv_type_is_double(described->type) && i < all; i++)
        memcpy(bytes + 4 * i, &(float){(float)numbers[i]}, 4);
    return bsv_output_write(to->output, dataset, at, count, bytes, error);
}

/* Some items on their way. */
typedef struct {
    const bsv_result_file *from;
    const bsv_transfer_target *to;
    int64_t first, count, at;
    double *numbers;
    uint8_t *status;
    bool *is_lost;
} stretch;

static bsv_code read_wide(const stretch *part, const bsv_dataset *described, bsv_error *error) {
    return bsv_result_file_read(part->from, bsv_result_file_find(part->from, described->name),
                                part->first, part->count, bsv_wide_type(described),
                                part->to->by_columns, part->numbers, error);
}

/* A residual or a condition that underflows has lost nothing that matters. */
static bsv_code find_lost(const stretch *part, const bsv_dataset *described, bsv_error *error) {
    if (described->content != BSV_NUMBERS || described->is_shared ||
        bsv_type_is_double(described->type) ||
        !bsv_type_is_double(bsv_result_file_find(part->from, described->name)->type) ||
        !strcmp(described->name, "rcond"))
        return BSV_SUCCESS;
    BSV_TRY(read_wide(part, described, error));
    const int64_t numbers = bsv_wide_numbers(described);
    for (int64_t item = 0; item < part->count; item++) {
        double largest = 0;
        for (const double *x = part->numbers + item * numbers;
             x < part->numbers + (item + 1) * numbers; x++)
            if (isfinite(*x))
                largest = fmax(largest, fabs(*x));
        part->is_lost[item] |= largest > FLT_MAX || (largest > 0 && largest < FLT_MIN);
    }
    return BSV_SUCCESS;
}

static bsv_code copy_dataset(const stretch *part, int dataset, bsv_error *error) {
    const bsv_dataset *described = &part->to->layout->datasets[dataset];
    const int64_t numbers = bsv_wide_numbers(described);
    if (described->content == BSV_STATUSES) {
        for (int64_t item = 0; item < part->count; item++)
            if (part->is_lost[item])
                part->status[item] = BSV_NONFINITE;
        return bsv_output_write(part->to->output, dataset, part->at, part->count, part->status,
                                error);
    }
    BSV_TRY(read_wide(part, described, error));
    for (int64_t item = 0; item < part->count; item++)
        if (part->is_lost[item])
            bsv_fill(BSV_FLOAT64, part->numbers + item * numbers, numbers, NAN, 0);
    return bsv_write_wide(part->to, dataset, part->at, part->count, part->numbers, error);
}

static bsv_code copy_stretch(const stretch *part, bsv_error *error) {
    const bsv_layout *layout = part->to->layout;
    memset(part->is_lost, 0, (size_t)part->count * sizeof *part->is_lost);
    BSV_TRY(bsv_result_file_statuses(part->from, part->first, part->count, part->status, error));
    for (int i = 0; i < layout->dataset_count; i++)
        BSV_TRY(find_lost(part, &layout->datasets[i], error));
    for (int i = 0; i < layout->dataset_count; i++)
        if (!layout->datasets[i].is_shared)
            BSV_TRY(copy_dataset(part, i, error));
    return BSV_SUCCESS;
}

bsv_code bsv_transfer_items(const bsv_result_file *from, int64_t first, int64_t count,
                            const bsv_transfer_target *to, int64_t at, bsv_error *error) {
    int64_t widest = 1;
    for (int i = 0; i < to->layout->dataset_count; i++)
        widest = bsv_max(widest, bsv_wide_numbers(&to->layout->datasets[i]));
    const int64_t most = bsv_clamp(STRETCH_BYTES / (int64_t)sizeof(double) / widest, 1, count);
    stretch part = {from, to, .numbers = calloc((size_t)bsv_mul(most, widest), sizeof(double)),
                    .status = malloc((size_t)most), .is_lost = calloc((size_t)most, sizeof(bool))};
    bsv_code code =
        part.numbers && part.status && part.is_lost ? BSV_SUCCESS : BSV_OUT_OF_MEMORY(error);
    for (int64_t done = 0; code == BSV_SUCCESS && done < count; done += most) {
        part.first = first + done;
        part.at = at + done;
        part.count = bsv_min(most, count - done);
        code = copy_stretch(&part, error);
    }
    free(part.numbers);
    free(part.status);
    free(part.is_lost);
    return code;
}

bsv_code bsv_transfer_shared(const bsv_result_file *from, const bsv_transfer_target *to,
                             bsv_error *error) {
    bsv_code code = BSV_SUCCESS;
    for (int i = 0; code == BSV_SUCCESS && i < to->layout->dataset_count; i++) {
        const bsv_dataset *described = &to->layout->datasets[i];
        if (!described->is_shared)
            continue;
        stretch part = {from, to, .count = 1};
        code = bsv_allocate(bsv_mul(bsv_wide_numbers(described), sizeof(double)),
                            (void **)&part.numbers, error);
        if (code == BSV_SUCCESS)
            code = read_wide(&part, described, error);
        if (code == BSV_SUCCESS)
            code = bsv_write_wide(to, i, 0, 1, part.numbers, error);
        free(part.numbers);
    }
    return code;
}
