#include "run/world.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

#include "base/system.h"
#include "run/launcher.h"
#include "run/open_mpi.h"

enum { SMALL_TAG, DATA_TAG };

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

static void share_memory(bsv_world *world, MPI_Comm node) {
    MPI_Win window = MPI_WIN_NULL;
    MPI_Aint bytes = world->rank == 0 ? BSV_SHARED_BYTES : 0;
    void *own = NULL;
    int unit = 1;
    if (MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, node, &own, &window) != MPI_SUCCESS)
        return;
    world->window = MPI_Win_c2f(window);
    require(MPI_Win_shared_query(window, 0, &bytes, &unit, &world->shared));
    if (world->rank == 0)
        memset(world->shared, 0, BSV_SHARED_BYTES);
    require(MPI_Barrier(node));
}

bsv_code bsv_world_start(bsv_world *world, bsv_error *error) {
    *world = (bsv_world){.size = 1};
    if (!bsv_launcher_offers_mpi())
        return bsv_launcher_check_size(1, &world->rank, error);
    if (bsv_launcher_is_open_mpi_on_one_node())
        BSV_TRY(bsv_open_mpi_skip_networks(error));
    int provided = 0;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided) != MPI_SUCCESS)
        return BSV_FAIL(error, BSV_FAILED, "cannot start MPI");
    world->has_mpi = true;
    require(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    require(MPI_Comm_rank(MPI_COMM_WORLD, &world->rank));
    require(MPI_Comm_size(MPI_COMM_WORLD, &world->size));

    /* MPI is asked which ranks share a node, because the environment variables of Slurm and of Open
     * MPI are each wrong under the other's launcher. */
    MPI_Comm node;
    require(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
    require(MPI_Comm_rank(node, &world->node_rank));
    require(MPI_Allreduce(&world->rank, &world->node, 1, MPI_INT, MPI_MIN, node));
    if (world->node == 0 && world->size > 1)
        share_memory(world, node);
    require(MPI_Comm_free(&node));
    if (provided < MPI_THREAD_SERIALIZED)
        return BSV_FAIL(error, BSV_FAILED, "this MPI library does not support threads");
    return bsv_launcher_check_size(world->size, &world->rank, error);
}

void bsv_world_stop(const bsv_world *world) {
    if (world->shared)
        require(MPI_Win_free(&(MPI_Win){MPI_Win_f2c((MPI_Fint)world->window)}));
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
    for (int64_t done = 0; world->size > 1 && done < (int64_t)bytes; done += BSV_GIB)
        require(MPI_Bcast((char *)data + done, (int)bsv_min(BSV_GIB, (int64_t)bytes - done),
                          MPI_BYTE, 0, MPI_COMM_WORLD));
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
    require(MPI_Send(data, (int)bytes, MPI_BYTE, rank, SMALL_TAG, MPI_COMM_WORLD));
}

void bsv_world_send_data(int rank, const void *data, size_t bytes) {
    require(MPI_Send(data, (int)bytes, MPI_BYTE, rank, DATA_TAG, MPI_COMM_WORLD));
}

void bsv_world_receive_data(int rank, void *data, size_t bytes) {
    require(
        MPI_Recv(data, (int)bytes, MPI_BYTE, rank, DATA_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

int bsv_world_try_receive(int rank, void *data, size_t bytes) {
    int waiting = 0;
    MPI_Status status;
    require(MPI_Iprobe(rank == BSV_ANY_RANK ? MPI_ANY_SOURCE : rank, SMALL_TAG, MPI_COMM_WORLD,
                       &waiting, &status));
    if (!waiting)
        return BSV_ANY_RANK;
    require(MPI_Recv(data, (int)bytes, MPI_BYTE, status.MPI_SOURCE, SMALL_TAG, MPI_COMM_WORLD,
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
