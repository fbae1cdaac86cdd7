#include "run/append.h"

#include <stdlib.h>
#include <unistd.h>

#include "run/held_files.h"
#include "run/merge.h"
#include "run/other_files.h"
#include "run/part.h"
#include "run/provenance.h"
#include "run/shared_survey.h"

/* One run and its merge. A job that was interrupted is finished with the files that it had, so any
 * newer ones need another round. It holds no pointers, so that it can be sent to all ranks. */
typedef struct {
    bool extends; /* the output is finished, so the run goes to the side */
    bool resumes, is_last;
    char model[PATH_MAX]; /* a file that the output holds, or "" */
} round_plan;

typedef struct {
    bsv_revision *revision;
    bsv_output output, side; /* only their names are used */
    bsv_name_list listed;    /* on rank 0 */
    bool starts_again;       /* what an earlier append has left cannot be resumed */
    round_plan round;
} appender;

/* For a file that has the path or the given name of the one that is `held`. */
static bsv_code check_unchanged(const appender *self, const char *name, const bsv_listed_file *held,
                                bsv_error *error) {
    const bool is_trusted = self->revision->job->trust_input;
    struct stat stamp;
    char path[PATH_MAX];
    bsv_listed_file now;
    if (stat(name, &stamp) != 0 || !realpath(name, path))
        return BSV_SUCCESS;
    if (held->sample != 0 && strcmp(path, held->path) != 0 && bsv_describe_file(name, path, &now) &&
        now.sample != held->sample && (!is_trusted || access(held->path, F_OK) == 0))
        return BSV_FAIL(error, BSV_INVALID,
                        "%s holds results of %s under the name %s, which here is a file with other "
                        "contents; to add that, name it in another way, such as by its absolute "
                        "path; if it is the old one, leave it out of INPUT",
                        self->output.final, held->path, name);
    if (is_trusted || bsv_version_of_stamp(&stamp) == held->version)
        return BSV_SUCCESS;
    return BSV_FAIL(
        error, BSV_INVALID,
        "%s holds results of %s, whose size or time has changed since; if it was only copied or "
        "touched, add --trust-input; if its failed items were mended, use redo; if others have "
        "changed, solve all again with --force in place of --append",
        self->output.final, name);
}

/* A file that only looks like the one that is `held` would count twice if it were added, and be
 * lost if it were another. */
static bsv_code check_trusted(const appender *self, const char *name, const bsv_listed_file *held,
                              bsv_error *error) {
    if (self->revision->job->trust_input)
        return BSV_SUCCESS;
    return BSV_FAIL(error, BSV_INVALID,
                    "%s looks like %s, which %s holds; if it was moved, renamed or copied, add "
                    "--trust-input; if it is another file, name both in INPUT, or solve it by "
                    "itself and merge with --trust-input",
                    name, held->path, self->output.final);
}

static bsv_code check_can_grow(const appender *self, const bsv_part *old, bsv_error *error) {
    if (old->items.given)
        return BSV_FAIL(error, BSV_INVALID,
                        "%s was made with --items, so no file can be added to it",
                        self->output.final);
    return bsv_part_compare_operation(old, "the new files", self->revision->job->operation->name,
                                      error);
}

/* Appends to `*fresh` the listed files that the output does not hold. */
static bsv_code find_new_files(appender *self, bsv_name_list *fresh, bsv_error *error) {
    bsv_part old;
    int64_t *named_rows = NULL, *rows = NULL;
    bsv_listed_file *held = NULL;
    bsv_code code =
        bsv_part_open(&old, self->output.final, self->revision->job->input.joins, error);
    if (code == BSV_SUCCESS)
        code = check_can_grow(self, &old, error);
    if (code == BSV_SUCCESS)
        code = bsv_match_files(&self->listed, &old.catalog, BSV_BY_NAME, &named_rows, error);
    if (code == BSV_SUCCESS)
        code = bsv_match_files(&self->listed, &old.catalog, BSV_BY_LIKENESS, &rows, error);
    if (code == BSV_SUCCESS)
        code = bsv_catalog_files(&old.catalog, &held, error);
    for (int64_t i = 0; code == BSV_SUCCESS && i < self->listed.count; i++) {
        const char *name = self->listed.names[i];
        if (named_rows[i] >= 0)
            code = check_unchanged(self, name, &held[rows[i]], error);
        else if (rows[i] >= 0)
            code = check_trusted(self, name, &held[rows[i]], error);
        else if (!(code = bsv_name_list_add(fresh, name, error)))
            code = bsv_output_check_distinct(&self->output, name, error);
        if (rows[i] >= 0 && !*self->round.model && access(name, F_OK) == 0)
            bsv_append(self->round.model, sizeof self->round.model, "%s", name);
    }
    free(held);
    free(rows);
    free(named_rows);
    bsv_part_close(&old);
    return code;
}

/* Chooses the round's files from `wanted`: those of an interrupted run, or else all. */
static bsv_code choose_files(appender *self, const bsv_name_list *wanted, bsv_error *error) {
    const bsv_output *target = self->round.extends ? &self->side : &self->output;
    const char *earlier = access(target->partial, F_OK) == 0 ? target->partial : target->final;
    bsv_name_list *files = &self->revision->files;
    bsv_catalog catalog = {0};
    bsv_code code =
        self->starts_again ? BSV_SUCCESS : bsv_read_catalog_of(earlier, &catalog, error);
    if (code == BSV_SUCCESS && catalog.rows > 0)
        code = bsv_take_held_files(wanted, &catalog, earlier, self->revision->job->input.file,
                                   files, error);
    self->round.resumes = !self->round.extends || (code == BSV_SUCCESS && catalog.rows > 0);
    if (code == BSV_INVALID && self->round.extends) {
        bsv_name_list_free(files);
        code = BSV_SUCCESS;
    }
    bsv_catalog_free(&catalog);
    for (int64_t i = 0, count = files->count > 0 ? 0 : wanted->count;
         code == BSV_SUCCESS && i < count; i++)
        code = bsv_name_list_add(files, wanted->names[i], error);
    self->round.is_last = files->count == wanted->count;
    return code;
}

static bsv_code plan_round(appender *self, bsv_error *error) {
    self->round = (round_plan){.extends = access(self->output.final, F_OK) == 0 &&
                                          access(self->output.partial, F_OK) != 0};
    if (!self->round.extends)
        return choose_files(self, &self->listed, error);
    bsv_name_list fresh = {0};
    bsv_code code = find_new_files(self, &fresh, error);
    if (code == BSV_SUCCESS && fresh.count > 0)
        code = choose_files(self, &fresh, error);
    bsv_name_list_free(&fresh);
    return code;
}

/* On rank 0, before any work: refuses a run whose results the output cannot take. */
static bsv_code check_run(const appender *self, bsv_error *error) {
    const bsv_run *run = &self->revision->run;
    bsv_part old;
    const bsv_part_form form = {"the new files", run->job->operation->name,
                                bsv_provenance_options(run), &run->layout,
                                bsv_input_batch_shape(run->input)};
    bsv_code code = bsv_part_open(&old, self->output.final, run->request.joins, error);
    if (code == BSV_SUCCESS)
        code = form.options ? bsv_part_compare(&old, &form, error) : BSV_OUT_OF_MEMORY(error);
    json_t *others = bsv_other_files_of(run->input);
    if (code == BSV_SUCCESS && !self->revision->job->trust_input)
        code = others ? bsv_compare_other_files(old.file, others, form.name, error)
                      : BSV_OUT_OF_MEMORY(error);
    json_decref(others);
    json_decref(form.options);
    bsv_part_close(&old);
    BSV_TRY(code);
    BSV_TRY(bsv_refuse_array_over_files(run->input, error));
    const int64_t copies = run->found == BSV_FOUND_NOTHING ? 2 : 1;
    return run->job->dry_run
               ? BSV_SUCCESS
               : bsv_revision_check_room(self->revision,
                                         bsv_mul(copies, bsv_layout_bytes(&run->layout)), error);
}

static bsv_code merge_side(appender *self, bsv_error *error) {
    const bsv_job *job = self->revision->job;
    bsv_name_list parts = {2, 2, (char *[]){self->output.final, self->side.final}};
    BSV_TRY(
        bsv_merge(&(bsv_merge_request){job->output, job->command, &parts, .joins = job->input.joins,
                                       .keeps_order = true, .trust_input = true, .appends = true},
                  error));
    return bsv_revision_remove_side(self->revision, error);
}

static bsv_code prepare_round(appender *self, bsv_error *error) {
    bsv_revision *revision = self->revision;
    const round_plan *round = &self->round;
    bsv_job *job = &revision->side_job;
    *job = *revision->job;
    job->files = &revision->files;
    job->resume = round->resumes;
    job->force = !round->resumes;
    job->trust_input &= round->resumes;
    if (round->extends) {
        job->revised = job->output;
        job->output = revision->side;
        job->model_file = *round->model ? round->model : NULL;
    }
    return bsv_revision_prepare(revision, error);
}

/* Collective. Sets `*is_last` unless another round must follow. */
static bsv_code do_round(appender *self, bool *is_last, bsv_error *error) {
    bsv_revision *revision = self->revision;
    const bsv_world *world = revision->world;
    const bool is_root = world->rank == 0, is_dry = revision->job->dry_run;
    bsv_name_list_free(&revision->files);
    BSV_TRY(bsv_world_agree(world, is_root ? plan_round(self, error) : BSV_SUCCESS, error));
    bsv_world_broadcast(world, &self->round, sizeof self->round);
    BSV_TRY(bsv_share_names(world, &revision->files, error));
    *is_last = true;
    if (revision->files.count == 0) /* a kill just after a merge leaves its side */
        return bsv_world_agree(world,
                               is_root && !is_dry ? bsv_revision_remove_side(self->revision, error)
                                                  : BSV_SUCCESS,
                               error);
    const bsv_code code = prepare_round(self, error);
    if (code == BSV_INVALID && self->round.extends && self->round.resumes) {
        self->starts_again = true;
        *is_last = false;
        return BSV_SUCCESS;
    }
    BSV_TRY(code);
    if (self->round.extends)
        BSV_TRY(bsv_world_agree(world, is_root ? check_run(self, error) : BSV_SUCCESS, error));
    if (is_dry)
        return BSV_SUCCESS;
    if (bsv_revision_execute(revision, error) ||
        (self->round.extends && !revision->is_stopped &&
         bsv_world_agree(world, is_root ? merge_side(self, error) : BSV_SUCCESS, error))) {
        if (self->round.extends)
            bsv_append(error->message, sizeof error->message,
                       "; %s is as it was, and the same command goes on from the finished work",
                       self->output.final);
        return error->code;
    }
    revision->changed += revision->is_stopped ? 0 : revision->files.count;
    *is_last = self->round.is_last || revision->is_stopped;
    return BSV_SUCCESS;
}

static bsv_code start(appender *self, bsv_error *error) {
    bsv_revision *revision = self->revision;
    const bsv_job *job = revision->job;
    if (job->force || job->items.given)
        return BSV_FAIL(
            error, BSV_INVALID,
            "--append keeps the output and adds whole files, so it does not go with --%s",
            job->force ? "force" : "items");
    BSV_TRY(bsv_revision_name_side(revision, ".append", error));
    BSV_TRY(bsv_output_name(&self->output, job->output, false, error));
    BSV_TRY(bsv_output_name(&self->side, revision->side, false, error));
    return revision->world->rank == 0
               ? bsv_name_list_expand(&self->listed, job->input.file, job->output, error)
               : BSV_SUCCESS;
}

bsv_code bsv_append_files(bsv_revision *revision, bsv_error *error) {
    appender self = {.revision = revision};
    bsv_code code = bsv_world_agree(revision->world, start(&self, error), error);
    for (bool is_last = false; code == BSV_SUCCESS && !is_last;)
        code = do_round(&self, &is_last, error);
    revision->side_job.model_file = NULL;
    bsv_name_list_free(&self.listed);
    return code;
}
