#include "run/seat.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/gpu.h"
#include "run/launcher.h"

bsv_code bsv_seat_take(const bsv_world *world, bsv_seat *seat, bsv_error *error) {
    *seat = (bsv_seat){.node = world->node, .granted_gpus = bsv_slurm_node_gpus()};
    char host[256] = "";
    if (gethostname(host, sizeof host - 1) != 0 ||
        sched_getaffinity(0, sizeof seat->cores, &seat->cores) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot tell which host and cores this rank has");
    bsv_append(seat->host, sizeof seat->host, "%s", host);
    return BSV_SUCCESS;
}

static bsv_code pick(const bsv_world *world, const bsv_gpu_list *listed, bsv_seat *seat,
                     bsv_error *error) {
    for (int i = 0; i < listed->count; i++)
        if (listed->ordinals[i] >= seat->visible_gpus)
            return BSV_FAIL(error, BSV_INVALID,
                            "--gpus names GPU %d, but this node shows %d, numbered from 0",
                            listed->ordinals[i], seat->visible_gpus);
    seat->gpu = listed->count ? listed->ordinals[world->node_rank % listed->count]
                              : world->node_rank % seat->visible_gpus;
    return BSV_SUCCESS;
}

/* CUDA shows a process only the first of several MIG instances, so the rank names its own before
 * CUDA starts. `instance` stays empty without MIG. */
static bsv_code narrow_to_instance(const bsv_world *world, const bsv_gpu_list *listed,
                                   bsv_seat *seat, bsv_text *instance, bsv_error *error) {
    const char *entry = getenv("CUDA_VISIBLE_DEVICES");
    if (!entry || !strstr(entry, "MIG-"))
        return BSV_SUCCESS;
    seat->visible_gpus = 1;
    for (const char *at = entry; *at; at++)
        seat->visible_gpus += *at == ',' && at[1];
    BSV_TRY(pick(world, listed, seat, error));
    for (; seat->gpu > 0; seat->gpu--)
        entry += strcspn(entry, ",") + 1;
    snprintf(instance->text, sizeof instance->text, "%.*s", (int)strcspn(entry, ","), entry);
    if (setenv("CUDA_VISIBLE_DEVICES", instance->text, 1) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot set CUDA_VISIBLE_DEVICES");
    return BSV_SUCCESS;
}

static bsv_code explain_absence(bsv_error *error) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (bsv_in_slurm_job() && bsv_slurm_job_gpus() == 0)
        bsv_append(error->message, sizeof error->message,
                   ", and the job asked Slurm for none; for GPUs, add --gpus-per-node=N");
    else if (visible && strstr(error->message, "visible"))
        bsv_append(error->message, sizeof error->message, ", as CUDA_VISIBLE_DEVICES is '%s'",
                   visible);
    return error->code;
}

bsv_code bsv_seat_bind_gpu(const bsv_world *world, const bsv_gpu_list *listed, bsv_seat *seat,
                           bsv_error *error) {
    const bsv_gpu_backend *backend = NULL;
    bsv_text instance = {""};
    seat->visible_gpus = bsv_gpu_module_exists() ? -1 : 0;
    BSV_TRY(bsv_gpu_backend_load(&backend, error));
    BSV_TRY(narrow_to_instance(world, listed, seat, &instance, error));
    /* CUDA takes time to open and close each of its eight queues, and no method computes on more
     * than four streams. */
    if (setenv("CUDA_DEVICE_MAX_CONNECTIONS", "4", 0) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot set CUDA_DEVICE_MAX_CONNECTIONS");
    int count = 0;
    const bsv_code code = backend->count(&count, error);
    if (code != BSV_SUCCESS || !*instance.text)
        seat->visible_gpus = count;
    if (code != BSV_SUCCESS)
        return count == 0 ? explain_absence(error) : code;
    if (!*instance.text)
        BSV_TRY(pick(world, listed, seat, error));
    BSV_TRY(backend->identify(seat->gpu, &seat->gpu_info, error));
    if (strncmp(instance.text, "MIG-", 4) == 0) { /* CUDA may give the whole card's */
        *seat->gpu_info.uuid = '\0';
        bsv_append(seat->gpu_info.uuid, sizeof seat->gpu_info.uuid, "%s", instance.text);
    }
    return backend->start(seat->gpu, &seat->gpu_info, error);
}

bool bsv_seat_leads_gpu(const bsv_seat *seats, int rank) {
    const char *uuid = seats[rank].gpu_info.uuid;
    for (int earlier = seats[rank].node; earlier < rank; earlier++)
        if (seats[earlier].node == seats[rank].node && !strcmp(seats[earlier].gpu_info.uuid, uuid))
            return false;
    return *uuid;
}

bsv_gpu_use bsv_seats_gpu_use(const bsv_seat *seats, int ranks) {
    bsv_gpu_use use = {0};
    for (int rank = 0; rank < ranks; rank++) {
        const bool leads = bsv_seat_leads_gpu(seats, rank);
        use.used += leads;
        use.are_shared |= !leads && *seats[rank].gpu_info.uuid;
        if (seats[rank].node == rank)
            use.available += (int)bsv_max(seats[rank].visible_gpus, seats[rank].granted_gpus);
    }
    use.available = (int)bsv_max(use.available, bsv_slurm_job_gpus());
    if (use.used >= use.available)
        return use;
    bsv_append(use.remark.text, sizeof use.remark.text, "%d of %d GPUs %s idle%s; %s",
               use.available - use.used, use.available, use.available - use.used > 1 ? "are" : "is",
               use.are_shared ? " while ranks share one" : "",
               use.are_shared && bsv_in_slurm_job()
                   ? "give each node as many ranks as GPUs, and with mpirun ask for "
                     "--gpus-per-node, not --gpus-per-task"
                   : "start one rank for each GPU of each node");
    return use;
}
