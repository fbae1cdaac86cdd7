#include "run/size_check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/grouper.h"

enum { STRETCH = 1 << 18 };

static bsv_code check_stretch(const bsv_run *run, bsv_grouper *grouper, int64_t first,
                              bsv_error *error) {
    bsv_batch batch = {.count = bsv_min(STRETCH, run->items.stop - first)};
    void *memory = NULL;
    bsv_code code = bsv_input_read_grouping(run->input, first, &batch, &memory, error);
    if (code == BSV_SUCCESS)
        code = bsv_grouper_start(grouper, &(bsv_site){.threads = 1}, &batch, error);
    if (code == BSV_SUCCESS && bsv_grouper_check_sizes(grouper, error)) {
        const bsv_operand_source sizes = bsv_input_source(run->input, BSV_SIZES);
        code = bsv_error_prefix(error, "%s: %s: item %" PRId64 " of the flattened batch",
                                sizes.file, sizes.path, first + grouper->refused);
    }
    free(memory);
    return code;
}

bsv_code bsv_run_check_sizes(const bsv_run *run, bsv_error *error) {
    if (!bsv_has_padding(&run->problem))
        return BSV_SUCCESS;
    bsv_grouper grouper = {.problem = &run->problem};
    bsv_code code = BSV_SUCCESS;
    for (int64_t first = run->items.start + (int64_t)run->world->rank * STRETCH;
         code == BSV_SUCCESS && first < run->items.stop;
         first += (int64_t)run->world->size * STRETCH)
        code = check_stretch(run, &grouper, first, error);
    bsv_grouper_free(&grouper);
    return bsv_world_agree(run->world, code, error);
}
