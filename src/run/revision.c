#include "run/revision.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

bsv_code bsv_revision_name_side(bsv_revision *revision, const char *ending, bsv_error *error) {
    if (snprintf(revision->side, sizeof revision->side, "%s%s", revision->job->output, ending) >=
        PATH_MAX)
        return BSV_FAIL(error, BSV_INVALID, "the name of the output is too long");
    return BSV_SUCCESS;
}

bsv_code bsv_revision_prepare(bsv_revision *revision, bsv_error *error) {
    if (revision->has_run)
        bsv_run_close(&revision->run);
    revision->has_run = true;
    revision->side_job.placement = revision->placement.threads > 0 ? &revision->placement : NULL;
    const bsv_code code = bsv_run_prepare(&revision->run, revision->world, &revision->side_job,
                                          revision->start, error);
    if (revision->run.placement.threads > 0)
        revision->placement = revision->run.placement;
    return code;
}

bsv_code bsv_revision_execute(bsv_revision *revision, bsv_error *error) {
    bsv_run *run = &revision->run;
    if (run->found == BSV_FOUND_FINISHED)
        return BSV_SUCCESS;
    if (revision->world->rank == 0)
        revision->announce(run);
    BSV_TRY(bsv_run_execute(run, error));
    revision->solved += run->unsolved - bsv_run_pending_items(run);
    revision->is_stopped = bsv_run_pending_items(run) > 0;
    return BSV_SUCCESS;
}

bsv_code bsv_revision_check_room(const bsv_revision *revision, int64_t added_bytes,
                                 bsv_error *error) {
    bsv_output output;
    struct stat old;
    BSV_TRY(bsv_output_name(&output, revision->job->output, true, error));
    output.is_derived = true;
    if (stat(output.final, &old) != 0)
        return BSV_FAIL_ERRNO(error, BSV_INVALID, "cannot examine %s", output.final);
    return bsv_output_check(&output, bsv_add(old.st_size, added_bytes), error);
}

bsv_code bsv_revision_remove_side(const bsv_revision *revision, bsv_error *error) {
    if (bsv_is_result_file(revision->side) && unlink(revision->side) != 0 && errno != ENOENT)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot remove %s", revision->side);
    return BSV_SUCCESS;
}

void bsv_revision_close(bsv_revision *revision) {
    if (revision->has_run)
        bsv_run_close(&revision->run);
    bsv_name_list_free(&revision->files);
}
