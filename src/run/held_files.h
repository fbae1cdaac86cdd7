/* Tells which of the files that INPUT names an output holds, and in which order. */
#pragma once

#include "run/job.h"
#include "run/world.h"

/* Describes the file `name` as a catalog would, with its real path in `path`, which has PATH_MAX
 * bytes. Returns false if it cannot be read. */
bool bsv_describe_file(const char *name, char *path, bsv_listed_file *described);

/* How a file is known. Each way comes on top of the first. */
typedef enum {
    BSV_BY_NAME,     /* by its real path, or by the name that it was given by */
    BSV_BY_LIKENESS, /* as bsv_look_alike says, unless the old file is there to show otherwise */
    BSV_BY_ANY_SIGN  /* by an end of its path that no other has, or else by a sure likeness */
} bsv_recognition;

/* Sets `*rows` to a new array that has, for each of `files`, its row in `catalog`, or −1. */
bsv_code bsv_match_files(const bsv_name_list *files, const bsv_catalog *catalog,
                         bsv_recognition way, int64_t **rows, bsv_error *error);

/* Appends to `*held` those of `files` that `catalog` lists, in its order. It fails if one of its
 * files is not among them. `output` and `input` are the names for that message. */
bsv_code bsv_take_held_files(const bsv_name_list *files, const bsv_catalog *catalog,
                             const char *output, const char *input, bsv_name_list *held,
                             bsv_error *error);

/* Reads the catalog of `output` into the empty `*catalog`, which stays so if that is no output of
 * many files. */
bsv_code bsv_read_catalog_of(const char *output, bsv_catalog *catalog, bsv_error *error);

/* Collective: fills the empty `*files` for the job's INPUT, and leaves it empty if that is no
 * campaign. If the output `earlier` is of many files, they are those, and `*others` counts the ones
 * that are left out. `earlier` may be NULL. */
bsv_code bsv_list_input_files(const bsv_world *world, const bsv_job *job, const char *earlier,
                              bsv_name_list *files, int64_t *others, bsv_error *error);
