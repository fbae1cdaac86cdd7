#include "run/world.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"

/* Once communication has failed the ranks cannot agree on anything, so this is the one failure
 * that ends the job on the spot. The partial file is valid at every moment. */
static void require(int status) {
    if (status == MPI_SUCCESS)
        return;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(status, text, &length);
    fprintf(stderr, "batchsolve: error: MPI failed: %s\n", text);
    MPI_Abort(MPI_COMM_WORLD, BSV_FAILED);
}

static bool was_launched(void) {
    static const char *const marks[] = {
        "OMPI_COMM_WORLD_SIZE", "PMIX_RANK",           "PMI_RANK",      "PMI_SIZE", "PALS_RANKID",
        "ALPS_APP_PE",          "MV2_COMM_WORLD_SIZE", "FLUX_TASK_RANK"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (getenv(marks[i]))
            return true;
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    return tasks && strcmp(tasks, "1") != 0;
}

bsv_code bsv_world_start(bsv_world *world, bsv_error *error) {
    *world = (bsv_world){.size = 1};
    if (!was_launched())
        return BSV_SUCCESS;
    int provided = 0;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided) != MPI_SUCCESS)
        return BSV_FAIL(error, BSV_FAILED, "cannot start MPI");
    world->has_mpi = true;
    require(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    require(MPI_Comm_rank(MPI_COMM_WORLD, &world->rank));
    require(MPI_Comm_size(MPI_COMM_WORLD, &world->size));

    /* Slurm's and Open MPI's own variables are each wrong under the other's launcher. */
    MPI_Comm node;
    require(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    require(MPI_Comm_rank(node, &world->node_rank));
    require(MPI_Allreduce(&world->rank, &world->node, 1, MPI_INT, MPI_MIN, node));
    require(MPI_Comm_free(&node));
    if (provided < MPI_THREAD_SERIALIZED)
        return BSV_FAIL(error, BSV_FAILED, "this MPI library does not support threads");
    return BSV_SUCCESS;
}

void bsv_world_stop(const bsv_world *world) {
    if (world->has_mpi)
        require(MPI_Finalize());
}

void bsv_world_pause(void) {
    bsv_sleep(200e-6);
}

static int lowest_over_ranks(int own) {
    int lowest = own;
    MPI_Request request;
    require(MPI_Iallreduce(&own, &lowest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request));
    for (int done = 0; !done;) {
        require(MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE));
        if (!done)
            bsv_world_pause();
    }
    require(MPI_Wait(&request, MPI_STATUS_IGNORE));
    return lowest;
}

bsv_code bsv_world_agree(const bsv_world *world, bsv_code code, bsv_error *error) {
    if (world->size == 1)
        return code;
    const int failed = lowest_over_ranks(code == BSV_SUCCESS ? world->size : world->rank);
    if (failed == world->size)
        return BSV_SUCCESS;
    if (failed == world->rank && failed != 0)
        bsv_error_prefix(error, "rank %d", failed);
    require(MPI_Bcast(error, sizeof *error, MPI_BYTE, failed, MPI_COMM_WORLD));
    return error->code;
}

void bsv_world_broadcast(const bsv_world *world, void *data, size_t bytes) {
    if (world->size > 1)
        require(MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD));
}

bsv_code bsv_world_gather(const bsv_world *world, const void *own, size_t bytes, void **all,
                          bsv_error *error) {
    BSV_TRY(bsv_world_agree(world, bsv_allocate(world->size * (int64_t)bytes, all, error), error));
    if (world->size == 1)
        memcpy(*all, own, bytes);
    else
        require(
            MPI_Allgather(own, (int)bytes, MPI_BYTE, *all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD));
    return BSV_SUCCESS;
}

void bsv_world_send(int rank, const void *data, size_t bytes) {
    require(MPI_Send(data, (int)bytes, MPI_BYTE, rank, 0, MPI_COMM_WORLD));
}

int bsv_world_try_receive(int rank, void *data, size_t bytes) {
    int waiting = 0;
    MPI_Status status;
    require(MPI_Iprobe(rank == BSV_ANY_RANK ? MPI_ANY_SOURCE : rank, 0, MPI_COMM_WORLD, &waiting,
                       &status));
    if (!waiting)
        return BSV_ANY_RANK;
    require(MPI_Recv(data, (int)bytes, MPI_BYTE, status.MPI_SOURCE, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE));
    return status.MPI_SOURCE;
}

bsv_text bsv_world_library_versions(void) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    bsv_text versions = {""};
    if (MPI_Get_library_version(text, &length) == MPI_SUCCESS)
        bsv_append(versions.text, sizeof versions.text, "%.*s", (int)strcspn(text, ",\n"), text);
    return versions;
}
