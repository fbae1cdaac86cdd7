#include "run/lineage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "base/system.h"
#include "run/results.h"
#include "run/verification.h"

/* The fields of a run's id, from the lowest bits up. The id stays below 2^53, so that it is exact
 * for readers that convert it to a double. */
enum { FILE_BITS = 16, INPUT_BITS = 20, RANDOM_BITS = 17 };
enum { PAGE = 4096, READ_BYTES = 256 * PAGE };

static int64_t lowest_bits(uint64_t number, int bits) {
    return (int64_t)(number & ((UINT64_C(1) << bits) - 1));
}

/* Returns a hash of the output's inode, or -1 on failure. */
static int64_t file_hash(const bsv_run *run) {
    struct stat status;
    if (fstat(run->output.descriptor, &status) != 0)
        return -1;
    return lowest_bits(bsv_random_bits(status.st_ino, 0), FILE_BITS);
}

static int64_t input_hash(const bsv_run *run) {
    return lowest_bits(strtoull(run->identity.stamp, NULL, 16), INPUT_BITS);
}

bsv_code bsv_lineage_new_id(const bsv_run *run, int64_t *id, bsv_error *error) {
    const int64_t of_file = file_hash(run);
    if (of_file < 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot examine %s", run->output.partial);
    const uint64_t random = bsv_random_bits((uint64_t)(1e9 * bsv_seconds()), (uint64_t)getpid());
    *id = (lowest_bits(random, RANDOM_BITS) << INPUT_BITS | input_hash(run)) << FILE_BITS | of_file;
    return BSV_SUCCESS;
}

static uint64_t earlier_id(const bsv_run *run) {
    const double id = bsv_record_number(&run->earlier, "run_id");
    return id >= 0 && id < 0x1p53 ? (uint64_t)id : 0;
}

bool bsv_lineage_has_same_file(const bsv_run *run) {
    return lowest_bits(earlier_id(run), FILE_BITS) == file_hash(run);
}

bool bsv_lineage_has_same_input(const bsv_run *run) {
    return lowest_bits(earlier_id(run) >> FILE_BITS, INPUT_BITS) == input_hash(run);
}

static bool is_all_zeros(const char *bytes, int64_t count) {
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, (size_t)(count - 1)) == 0;
}

/* Files are copied in whole pages, and what has not been written yet reads as zeros. So an item has
 * a gap if all its bytes within one page are zero. If a true result looks like that, the only cost
 * is that the item is solved again. */
static bsv_code unmark_in_dataset(const bsv_output *output, int dataset, int64_t first,
                                  int64_t count, uint8_t *status, char *buffer, bsv_error *error) {
    const int64_t item_bytes = output->extents.item_bytes[dataset], bytes = count * item_bytes;
    const int64_t start = output->extents.offset[dataset] + first * item_bytes;
    for (int64_t at = 0, held_from = 0, held_to = 0; at < bytes;) {
        const int64_t item = at / item_bytes, item_end = (item + 1) * item_bytes;
        if (status[item] == BSV_PENDING) {
            at = item_end;
            continue;
        }
        const int64_t end = bsv_min(item_end, at + PAGE - (start + at) % PAGE);
        if (end > held_to) {
            held_from = at;
            held_to = bsv_min(at + READ_BYTES, bytes);
            BSV_TRY(bsv_output_read_bytes(output, dataset, first * item_bytes + at, held_to - at,
                                          buffer, error));
        }
        if (is_all_zeros(buffer + (at - held_from), end - at))
            status[item] = BSV_PENDING;
        at = end;
    }
    return BSV_SUCCESS;
}

static int64_t count_pending(const uint8_t *status, int64_t count) {
    int64_t pending = 0;
    for (int64_t i = 0; i < count; i++)
        pending += status[i] == BSV_PENDING;
    return pending;
}

bsv_code bsv_lineage_unmark_gaps(const bsv_run *run, int64_t first, int64_t count, uint8_t *status,
                                 bsv_error *error) {
    const bsv_output *output = &run->output;
    const int64_t pending = count_pending(status, count);
    void *buffer = NULL;
    bsv_code code = bsv_allocate(READ_BYTES, &buffer, error);
    for (int i = 0; code == BSV_SUCCESS && i < run->problem.result_count; i++)
        code = unmark_in_dataset(output, i, first, count, status, buffer, error);
    free(buffer);
    if (code != BSV_SUCCESS || run->job->dry_run || count_pending(status, count) == pending)
        return code;
    BSV_TRY(bsv_output_write(output, bsv_results_status_dataset(&run->problem), first, count,
                             status, error));
    return bsv_output_sync(output, error);
}

bsv_code bsv_lineage_check_results(const bsv_run *run, const char *file, bsv_error *error) {
    const bsv_problem *problem = &run->problem;
    bsv_job job = *run->job;
    job.input = run->request;
    job.input.precision =
        bsv_type_is_double(problem->type) ? BSV_PRECISION_DOUBLE : BSV_PRECISION_SINGLE;
    if (!bsv_has_padding(problem)) /* where the default depends on the size */
        job.solver.options.rcond = problem->options.no_check ? 0 : problem->options.rcond;
    /* The verifier's rounding errors differ from those of the solver's own check. */
    job.solver.options.tolerance = 2 * problem->options.tolerance;
    job.output = file;
    job.solver.device = BSV_DEVICE_CPU;
    bsv_result_file *results = NULL;
    bsv_verification found = {0};
    bsv_code code = bsv_result_file_open(file, &results, error);
    if (code == BSV_SUCCESS)
        code = bsv_verify(&(bsv_world){.size = 1}, &job, results, &found, error);
    bsv_result_file_close(results);
    if (code == BSV_SUCCESS && found.checked.failure_count > 0)
        return BSV_FAIL(error, BSV_INVALID,
                        "the input %s has changed: the numbers of %s %" PRId64
                        " are not those that were solved, or are singular",
                        job.input.file, problem->stages.sums ? "sum" : "item",
                        found.checked.failures[0].item);
    return code;
}
