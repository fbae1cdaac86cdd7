/* The ranks of a job. A process that no launcher started is a world of one and never starts MPI,
 * which saves half a second. Functions marked collective must be called by every rank. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/text.h"

typedef struct {
    bool has_mpi;
    int rank, size;
    int node, node_rank; /* the lowest rank on this node, and our place among its ranks */
    /* BSV_SHARED_BYTES, at first zeros, that the ranks of rank 0's node share. NULL on other nodes,
     * and where MPI cannot share memory. */
    void *shared;
    int64_t window; /* MPI's handle of that */
} bsv_world;
enum { BSV_SHARED_BYTES = 64 };

/* Collective. */
bsv_code bsv_world_start(bsv_world *world, bsv_error *error);
void bsv_world_stop(const bsv_world *world);

/* Collective: if `code` is a failure anywhere, every rank gets that of the lowest such rank. */
bsv_code bsv_world_agree(const bsv_world *world, bsv_code code, bsv_error *error);

/* Collective: from rank 0. */
void bsv_world_broadcast(const bsv_world *world, void *data, size_t bytes);

/* Collective: `*all` becomes every rank's `own`, in rank order. The caller frees it. */
bsv_code bsv_world_gather(const bsv_world *world, const void *own, size_t bytes, void **all,
                          bsv_error *error);

/* Small messages, from one thread at a time. */
enum { BSV_ANY_RANK = -1 };
void bsv_world_send(int rank, const void *data, size_t bytes);

/* Returns the sender, or BSV_ANY_RANK at once if no message waits. */
int bsv_world_try_receive(int rank, void *data, size_t bytes);

/* The data that a small message announces. Both wait. */
void bsv_world_send_data(int rank, const void *data, size_t bytes);
void bsv_world_receive_data(int rank, void *data, size_t bytes);

/* The pause between two looks for a message. MPI's own waits spin, and so take a core. */
void bsv_world_pause(void);

bsv_text bsv_world_library_versions(void);
