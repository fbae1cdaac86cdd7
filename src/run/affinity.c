#include "run/affinity.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/gpu.h"
#include "run/launcher.h"

bsv_code bsv_affinity_take(const bsv_world *world, bsv_affinity *affinity, bsv_error *error) {
    *affinity = (bsv_affinity){.node = world->node, .granted_gpus = bsv_slurm_node_gpus()};
    char host[256] = "";
    if (gethostname(host, sizeof host - 1) != 0 ||
        sched_getaffinity(0, sizeof affinity->cores, &affinity->cores) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot tell which host and cores this rank has");
    bsv_append(affinity->host, sizeof affinity->host, "%s", host);
    return BSV_SUCCESS;
}

/* Sets `affinity->gpu`. The ranks of a node take the listed or the visible GPUs in turn. */
static bsv_code pick(const bsv_world *world, const bsv_gpu_list *listed, bsv_affinity *affinity,
                     bsv_error *error) {
    for (int i = 0; i < listed->count; i++)
        if (listed->ordinals[i] >= affinity->visible_gpus)
            return BSV_FAIL(error, BSV_INVALID,
                            "--gpus names GPU %d, but this node shows %d, numbered from 0",
                            listed->ordinals[i], affinity->visible_gpus);
    affinity->gpu = listed->count ? listed->ordinals[world->node_rank % listed->count]
                                  : world->node_rank % affinity->visible_gpus;
    return BSV_SUCCESS;
}

/* CUDA shows a process only the first of several MIG instances. So before CUDA starts, the rank
 * reduces CUDA_VISIBLE_DEVICES to its own entry, and copies that to `instance`. Without MIG,
 * `instance` stays empty. */
static bsv_code narrow_to_instance(const bsv_world *world, const bsv_gpu_list *listed,
                                   bsv_affinity *affinity, bsv_text *instance, bsv_error *error) {
    const char *entry = getenv("CUDA_VISIBLE_DEVICES");
    if (!entry || !strstr(entry, "MIG-"))
        return BSV_SUCCESS;
    affinity->visible_gpus = 1;
    for (const char *at = entry; *at; at++)
        affinity->visible_gpus += *at == ',' && at[1];
    BSV_TRY(pick(world, listed, affinity, error));
    for (; affinity->gpu > 0; affinity->gpu--)
        entry += strcspn(entry, ",") + 1;
    snprintf(instance->text, sizeof instance->text, "%.*s", (int)strcspn(entry, ","), entry);
    if (setenv("CUDA_VISIBLE_DEVICES", instance->text, 1) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot set CUDA_VISIBLE_DEVICES");
    return BSV_SUCCESS;
}

/* Adds the likely reason to an `error` that says that there is no GPU. */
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

bsv_code bsv_affinity_bind_gpu(const bsv_world *world, const bsv_gpu_list *listed,
                               bsv_affinity *affinity, bsv_error *error) {
    const bsv_gpu_backend *backend = NULL;
    bsv_text instance = {""};
    affinity->visible_gpus = bsv_gpu_module_exists() ? -1 : 0;
    BSV_TRY(bsv_gpu_backend_load(&backend, error));
    BSV_TRY(narrow_to_instance(world, listed, affinity, &instance, error));
    /* By default CUDA has eight work queues, and each takes time to open and close. No method
     * computes on more than four streams. */
    if (setenv("CUDA_DEVICE_MAX_CONNECTIONS", "4", 0) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot set CUDA_DEVICE_MAX_CONNECTIONS");
    int count = 0;
    const bsv_code code = backend->count(&count, error);
    if (code != BSV_SUCCESS || !*instance.text)
        affinity->visible_gpus = count;
    if (code != BSV_SUCCESS)
        return count == 0 ? explain_absence(error) : code;
    if (!*instance.text)
        BSV_TRY(pick(world, listed, affinity, error));
    BSV_TRY(backend->identify(affinity->gpu, &affinity->gpu_info, error));
    /* For a MIG instance, CUDA may report the UUID of the whole card. */
    if (strncmp(instance.text, "MIG-", 4) == 0) {
        *affinity->gpu_info.uuid = '\0';
        bsv_append(affinity->gpu_info.uuid, sizeof affinity->gpu_info.uuid, "%s", instance.text);
    }
    return backend->start(affinity->gpu, &affinity->gpu_info, error);
}

bool bsv_affinity_leads_gpu(const bsv_affinity *affinities, int rank) {
    const char *uuid = affinities[rank].gpu_info.uuid;
    for (int earlier = affinities[rank].node; earlier < rank; earlier++)
        if (affinities[earlier].node == affinities[rank].node &&
            !strcmp(affinities[earlier].gpu_info.uuid, uuid))
            return false;
    return *uuid;
}

bsv_gpu_use bsv_affinities_gpu_use(const bsv_affinity *affinities, int ranks) {
    bsv_gpu_use use = {0};
    for (int rank = 0; rank < ranks; rank++) {
        const bool leads = bsv_affinity_leads_gpu(affinities, rank);
        use.used += leads;
        use.are_shared |= !leads && *affinities[rank].gpu_info.uuid;
        if (affinities[rank].node == rank)
            use.available +=
                (int)bsv_max(affinities[rank].visible_gpus, affinities[rank].granted_gpus);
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
