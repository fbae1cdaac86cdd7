/* The ranks of a job. A process that no launcher started is a world of one and never starts MPI,
 * which saves half a second. Functions marked collective must be called by every rank. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/text.h"

/* This process's place among the ranks. */
typedef struct {
    bool has_mpi;
    int rank, size;
    int node, node_rank; /* the lowest rank on this node, and this rank's index on the node */
    /* BSV_SHARED_BYTES of memory, initially zeros, that the ranks of rank 0's node share. It is
     * NULL on other nodes, in a world of one, and if MPI cannot share memory. */
    void *shared;
    int64_t window; /* MPI's handle of `shared` */
} bsv_world;
enum { BSV_SHARED_BYTES = 64 };

/* Collective: starts MPI if a launcher expects that, and fills `world`. */
bsv_code bsv_world_start(bsv_world *world, bsv_error *error);

/* Collective: frees the shared memory and ends MPI, if it was started. */
void bsv_world_stop(const bsv_world *world);

/* Collective: if `code` is a failure on any rank, every rank gets the code and the `error` of the
 * lowest rank that failed. Otherwise returns BSV_SUCCESS. */
bsv_code bsv_world_agree(const bsv_world *world, bsv_code code, bsv_error *error);

/* Collective: copies rank 0's `data` to the `data` of every other rank. */
void bsv_world_broadcast(const bsv_world *world, void *data, size_t bytes);

/* Collective: on every rank, sets `*all` to an array of all ranks' `own`, in rank order and of
 * `bytes` each. The caller frees it. */
bsv_code bsv_world_gather(const bsv_world *world, const void *own, size_t bytes, void **all,
                          bsv_error *error);

/* Stands for any sender as an argument, and for no sender as a result. */
enum { BSV_ANY_RANK = -1 };

/* Sends a small message to `rank`. Only one thread at a time may send or receive. */
void bsv_world_send(int rank, const void *data, size_t bytes);

/* Receives a small message from `rank` into `data`, and returns its sender. If no message is
 * waiting, returns BSV_ANY_RANK at once. */
int bsv_world_try_receive(int rank, void *data, size_t bytes);

/* Sends to `rank` the data that a small message has announced. It may wait for the receiver. */
void bsv_world_send_data(int rank, const void *data, size_t bytes);

/* Waits for the data that a small message from `rank` has announced, and writes them to `data`. */
void bsv_world_receive_data(int rank, void *data, size_t bytes);

/* Sleeps briefly between two polls for a message. MPI's own waits spin, and so occupy a core. */
void bsv_world_pause(void);

/* Returns the name and version of the MPI library. */
bsv_text bsv_world_library_versions(void);
