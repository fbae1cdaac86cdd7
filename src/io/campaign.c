#include "io/campaign.h"

#include <stdlib.h>

#include "base/system.h"

static int compare_identities(const void *left, const void *right, void *entries) {
    const int64_t one = *(const int64_t *)left, other = *(const int64_t *)right;
    const uint64_t a = ((const bsv_campaign_entry *)entries)[one].identity,
                   b = ((const bsv_campaign_entry *)entries)[other].identity;
    return a != b ? (a > b) - (a < b) : (one > other) - (one < other);
}

/* `order` has room for an index for each file. */
static bsv_code refuse_twice(const bsv_campaign *campaign, int64_t *order, bsv_error *error) {
    char *const *names = campaign->files->names;
    const int64_t count = campaign->files->count;
    for (int64_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, (size_t)count, sizeof *order, compare_identities, campaign->entries);
    for (int64_t i = 1; i < count; i++)
        if (campaign->entries[order[i - 1]].identity == campaign->entries[order[i]].identity)
            return BSV_FAIL(error, BSV_INVALID, "%s and %s are one file, which would count twice",
                            names[order[i - 1]], names[order[i]]);
    return BSV_SUCCESS;
}

bsv_code bsv_campaign_complete(bsv_campaign *campaign, bsv_error *error) {
    const int64_t count = campaign->files->count;
    BSV_TRY(
        bsv_allocate((count + 1) * (int64_t)sizeof(int64_t), (void **)&campaign->starts, error));
    BSV_TRY(refuse_twice(campaign, campaign->starts, error));
    campaign->starts[0] = 0;
    for (int64_t i = 0; i < count; i++) {
        campaign->starts[i + 1] = bsv_add(campaign->starts[i], campaign->entries[i].length);
        campaign->may_be_unwritten |= campaign->entries[i].may_be_unwritten;
        campaign->has_other_coordinates |= campaign->entries[i].has_other_coordinates;
    }
    return BSV_SUCCESS;
}

int64_t bsv_file_at(const bsv_campaign *campaign, int64_t row) {
    int64_t low = 0, high = campaign->files->count;
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        if (campaign->starts[middle] <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

void bsv_campaign_free(bsv_campaign *campaign) {
    free(campaign->entries);
    free(campaign->starts);
    bsv_catalog_free(&campaign->catalog);
}
