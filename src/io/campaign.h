/* A *campaign* is an input of many files. They form one batch, along a new
 * first axis or, with --join, along their own. Before any work, a *survey* opens each file once,
 * compares it with the first, and notes the little that is needed to read it later. */
#pragma once

#include "core/operation.h"
#include "io/catalog.h"
#include "io/name_list.h"
#include "io/request.h"

/* What the survey notes of one file. It holds no pointers, so that ranks can exchange it. */
typedef struct {
    uint64_t identity; /* bsv_mix_files of the files that it depends on */
    uint64_t stamp;    /* bsv_hash_of_stamp of its own */
    int64_t length;    /* along the campaign's first axis */
    /* For each input, where its numbers start in the file if they need no HDF5, and otherwise −1.
     */
    int64_t offsets[BSV_MAX_INPUTS];
    uint32_t repeats; /* has a bit for each input that is the same along that length */
    bool may_be_unwritten, has_other_coordinates;
} bsv_campaign_entry;

/* The caller sets `files` and `joins`, and the rest starts as zeros. */
typedef struct bsv_campaign {
    const bsv_name_list *files;
    bool joins;
    bsv_campaign_entry *entries;
    int64_t *starts; /* of each file along the first axis, and then their end */
    bool may_be_unwritten, has_other_coordinates; /* as any entry says */
    bsv_catalog catalog;
} bsv_campaign;

/* Completes a campaign whose `entries` are all set. It refuses a file that is there twice. */
bsv_code bsv_campaign_complete(bsv_campaign *campaign, bsv_error *error);

/* Returns the index of the file that has the index `row` of the first axis. */
int64_t bsv_file_at(const bsv_campaign *campaign, int64_t row);

/* Frees what a campaign holds, which is not its `files`. */
void bsv_campaign_free(bsv_campaign *campaign);
