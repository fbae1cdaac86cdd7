#include "io/identity.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/random.h"
#include "base/system.h"

enum { MOST_SAMPLES = 16 };
#define SAMPLED_BYTES (4 * BSV_MIB)

static void mix_structure(const bsv_input *input, uint64_t *hash) {
    const bsv_problem *problem = bsv_input_problem(input);
    bsv_mix(hash, problem->stages.rows, problem->stages.row_count * (int64_t)sizeof(int64_t));
    for (BSV_EACH_INPUT(i, problem)) {
        const bsv_operand_source source = bsv_input_source(input, i);
        bsv_mix(hash, &(int64_t){source.type}, sizeof(int64_t));
        bsv_mix(hash, source.shape.dims, source.shape.rank * (int64_t)sizeof(int64_t));
        const bsv_sweep *sweep = problem->operands[i].sweep;
        if (sweep) {
            bsv_mix(hash, sweep->basis,
                    bsv_sweep_weights(sweep) * problem->operands[i].elements *
                        bsv_type_size(problem->type));
            bsv_mix(hash, sweep->lattice, (int64_t)sizeof(double) * sweep->terms * sweep->axes);
        }
        if (!source.pattern)
            continue;
        bsv_mix(hash, source.pattern->row_start,
                (source.pattern->rows + 1) * (int64_t)sizeof(int32_t));
        bsv_mix(hash, source.pattern->column, source.pattern->count * (int64_t)sizeof(int32_t));
    }
}

static bsv_code mix_items(const bsv_input *input, bsv_range items, uint64_t *hash,
                          bsv_error *error) {
    const bsv_problem *problem = bsv_input_problem(input);
    int64_t item_bytes = 0;
    for (BSV_EACH_INPUT(i, problem))
        item_bytes = bsv_add(item_bytes, bsv_operand_bytes(problem, i));
    /* Reading one item of a chunked file costs a whole chunk, so large chunks get fewer samples. */
    const int64_t most = bsv_mul(bsv_input_granule(input), item_bytes) > SAMPLED_BYTES
                             ? 2
                             : MOST_SAMPLES,
                  count = items.stop - items.start;
    const int64_t samples =
        bsv_min(count, bsv_clamp(SAMPLED_BYTES / bsv_max(item_bytes, 1), 1, most));
    bsv_item_room room;
    bsv_code code = bsv_item_room_make(input, &room, error);
    for (int64_t k = 0; code == BSV_SUCCESS && k < samples; k++) {
        const int64_t index = k == samples - 1 ? count - 1 : count / samples * k;
        code = bsv_input_read(input, items.start + index, &room.item, room.scratch, error);
        for (BSV_EACH_INPUT(i, problem))
            if (code == BSV_SUCCESS)
                bsv_mix(hash, room.item.operands[i], bsv_operand_bytes(problem, i));
    }
    free(room.scratch);
    return code;
}

bsv_code bsv_input_identify(const bsv_input *input, bsv_range items, bsv_identity *identity,
                            bsv_error *error) {
    uint64_t of_files = 0, of_contents = 0;
    BSV_TRY(bsv_mix_files(bsv_input_files(input), &of_files, error));
    const bsv_campaign *campaign = bsv_input_campaign(input);
    for (int64_t i = 0; campaign && i < campaign->files->count; i++)
        bsv_mix(&of_files, &campaign->entries[i].identity, sizeof(uint64_t));
    mix_structure(input, &of_contents);
    BSV_TRY(mix_items(input, items, &of_contents, error));
    snprintf(identity->stamp, sizeof identity->stamp, "%016" PRIx64 "+", of_files);
    snprintf(identity->sample, sizeof identity->sample, "%016" PRIx64, of_contents);
    return BSV_SUCCESS;
}

bool bsv_is_short_stamp(const char *stamp) {
    return !strchr(stamp, '+');
}

/* Computes the short stamp as release 0.1.0 did, for operands that hold their own numbers. An
 * operand's file is hashed once, and once more for each of its arrays. A file that cannot be
 * examined is left out, so that the stamp does not match. */
static uint64_t short_stamp(const bsv_input *input) {
    const bsv_problem *problem = bsv_input_problem(input);
    uint64_t hash = 0;
    for (int i = 0; i < problem->operand_count; i++) {
        const char *name = bsv_input_source(input, i).file;
        const int arrays = problem->operands[i].sweep ? 2 : 1;
        struct stat stamp;
        for (int k = 0; k <= arrays && stat(name, &stamp) == 0; k++)
            bsv_mix_place(&hash, name, &stamp);
    }
    return hash;
}

bsv_code bsv_input_match_stamp(const bsv_input *input, const bsv_identity *identity,
                               const char *stamp, time_t started, bsv_stamp_match *match,
                               bsv_error *error) {
    *match = strcmp(stamp, identity->stamp) == 0 ? BSV_STAMP_SAME : BSV_STAMP_DIFFERS;
    if (!bsv_is_short_stamp(stamp))
        return BSV_SUCCESS;
    /* A change that a short stamp cannot detect still shows as a change time after the start. */
    const bsv_files *files = bsv_input_files(input);
    for (int64_t i = 0; i < files->count; i++)
        if (files->list[i]->stamp.st_ctim.tv_sec > started)
            return BSV_SUCCESS;
    const int operands = bsv_input_problem(input)->operand_count;
    bool covers_all = files->count <= operands && strtoull(stamp, NULL, 16) == short_stamp(input);
    for (int i = 0; i < operands; i++) /* 0.1.0 decoded fewer of netCDF's attributes */
        covers_all &= !bsv_input_source(input, i).is_decoded;
    *match = covers_all ? BSV_STAMP_SAME : BSV_STAMP_UNPROVEN;
    return bsv_files_check(files, error);
}

bsv_code bsv_input_digest(const bsv_input *input, uint64_t *digest, bsv_error *error) {
    const bsv_files *files = bsv_input_files(input);
    void *buffer = NULL;
    bsv_code code = bsv_allocate(SAMPLED_BYTES, &buffer, error);
    *digest = 0;
    for (int64_t i = 0; code == BSV_SUCCESS && i < files->count; i++) {
        const bsv_file *file = files->list[i];
        for (int64_t at = 0; code == BSV_SUCCESS && at < file->stamp.st_size; at += SAMPLED_BYTES) {
            const int64_t bytes = bsv_min(SAMPLED_BYTES, file->stamp.st_size - at);
            code = bsv_file_read(file, -1, buffer, bytes, at, error);
            bsv_mix(digest, buffer, bytes);
        }
    }
    free(buffer);
    return code;
}
