#include "run/shared_survey.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "io/campaign_survey.h"

/* Gives rank 0 the cells of all ranks, and the others none. */
static bsv_code gather_catalog(const bsv_world *world, bsv_catalog *catalog, bsv_error *error) {
    int64_t *sizes = NULL, most = 0;
    bsv_code code =
        bsv_world_gather(world, &catalog->bytes, sizeof catalog->bytes, (void **)&sizes, error);
    for (int rank = 1; code == BSV_SUCCESS && rank < world->size; rank++)
        most = bsv_max(most, sizes[rank]);
    bsv_catalog other = {0};
    if (code == BSV_SUCCESS && most > INT32_MAX)
        code = BSV_FAIL(error, BSV_INVALID, "the files have too many attributes for so few ranks");
    if (code == BSV_SUCCESS)
        code = bsv_world_agree(
            world, bsv_allocate(world->rank == 0 ? most : 0, (void **)&other.cells, error), error);
    const bool is_ready = code == BSV_SUCCESS;
    if (is_ready && world->rank > 0) {
        bsv_world_send_data(0, catalog->cells, (size_t)catalog->bytes);
        bsv_catalog_free(catalog);
    }
    for (int rank = 1; is_ready && world->rank == 0 && rank < world->size; rank++) {
        other.bytes = sizes[rank];
        bsv_world_receive_data(rank, other.cells, (size_t)other.bytes);
        if (code == BSV_SUCCESS)
            code = bsv_catalog_extend(catalog, &other, 0, error);
    }
    free(other.cells);
    free(sizes);
    return bsv_world_agree(world, code, error);
}

bsv_code bsv_share_survey(const bsv_world *world, const bsv_job *job, const bsv_options *options,
                          const bsv_output *output, bsv_input_request *request,
                          bsv_campaign *campaign, bsv_error *error) {
    *campaign = (bsv_campaign){job->files, .joins = request->joins};
    request->campaign = campaign;
    const int64_t count = job->files->count, each = bsv_ceil_div(count, world->size);
    const bsv_survey_share share = {request,
                                    job->operation,
                                    options,
                                    job->model_file ? job->model_file : job->files->names[0],
                                    output,
                                    bsv_min(world->rank * each, count),
                                    bsv_min((world->rank + 1) * each, count)};
    if (bsv_mul(each, sizeof(bsv_campaign_entry)) > INT32_MAX)
        return BSV_FAIL(error, BSV_INVALID, "%s names too many files for so few ranks",
                        request->file);
    bsv_campaign_entry *own = calloc((size_t)each, sizeof *own);
    bsv_code code =
        bsv_world_agree(world,
                        own ? bsv_campaign_survey(&share, own, &campaign->catalog, error)
                            : BSV_OUT_OF_MEMORY(error),
                        error);
    if (code == BSV_SUCCESS)
        code = bsv_world_gather(world, own, (size_t)each * sizeof *own, (void **)&campaign->entries,
                                error);
    free(own);
    BSV_TRY(code);
    BSV_TRY(gather_catalog(world, &campaign->catalog, error));
    return bsv_world_agree(world, bsv_campaign_complete(campaign, error), error);
}

bsv_code bsv_share_names(const bsv_world *world, bsv_name_list *list, bsv_error *error) {
    if (world->size == 1)
        return BSV_SUCCESS;
    int64_t bytes = 0;
    for (int64_t i = 0; i < list->count; i++)
        bytes += (int64_t)strlen(list->names[i]) + 1;
    bsv_world_broadcast(world, &bytes, sizeof bytes);
    char *all = NULL;
    bsv_code code = bsv_world_agree(world, bsv_allocate(bytes, (void **)&all, error), error);
    char *end = all;
    for (int64_t i = 0; code == BSV_SUCCESS && i < list->count; i++)
        end = stpcpy(end, list->names[i]) + 1;
    if (code == BSV_SUCCESS)
        bsv_world_broadcast(world, all, (size_t)bytes);
    for (int64_t at = 0; code == BSV_SUCCESS && world->rank > 0 && at < bytes;
         at += (int64_t)strlen(all + at) + 1)
        code = bsv_name_list_add(list, all + at, error);
    free(all);
    return bsv_world_agree(world, code, error);
}
