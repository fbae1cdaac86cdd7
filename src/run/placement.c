#include "run/placement.h"

#include <stdlib.h>
#include <string.h>

#include "api/gpu.h"
#include "base/system.h"
#include "run/affinity.h"
#include "run/launcher.h"

static bsv_code bind_gpu(const bsv_world *world, const bsv_job *job, bsv_placement *placement,
                         bsv_affinity *affinity, bsv_error *error) {
    const bsv_gpu_backend *backend = NULL;
    BSV_TRY(bsv_affinity_bind_gpu(world, &job->gpus, affinity, error));
    placement->gpu = affinity->gpu;
    BSV_TRY(bsv_gpu_backend_load(&backend, error));
    return backend->library_versions(&placement->gpu_versions, error);
}

static bsv_code choose_device(const bsv_world *world, const bsv_job *job,
                              const bsv_device_wish *wish, bsv_placement *placement,
                              bsv_affinity *affinity, bsv_error *error) {
    char *reason = placement->reason;
    const size_t size = sizeof placement->reason;
    placement->device = wish->device;
    const bool automatic = placement->device == BSV_DEVICE_AUTO;
    bsv_append(reason, size, "%s", wish->reason.text);
    if (placement->device == BSV_DEVICE_CPU)
        return BSV_SUCCESS;

    const bsv_code code =
        bsv_world_agree(world, bind_gpu(world, job, placement, affinity, error), error);
    placement->device = code == BSV_SUCCESS || !automatic ? BSV_DEVICE_GPU : BSV_DEVICE_CPU;
    if (code != BSV_SUCCESS)
        affinity->gpu_info = (bsv_gpu_info){0};
    if (automatic && code == BSV_SUCCESS)
        bsv_append(reason, size, "as every rank has one");
    else if (automatic || (code == BSV_FAILED && job->dry_run))
        bsv_append(reason, size, "%s %s", automatic ? "as" : ", though", error->message);
    else if (code != BSV_SUCCESS)
        return bsv_error_prefix(error, "cannot run on the gpu %s", reason);
    return BSV_SUCCESS;
}

/* Ranks whose cores overlap divide those cores among them. `neighbours_on_own_cores` includes this
 * rank. */
static int default_threads(const bsv_affinity *own, int neighbours_on_own_cores) {
    int64_t threads = CPU_COUNT(&own->cores) / neighbours_on_own_cores;
    const char *allocated = getenv("SLURM_CPUS_PER_TASK");
    if (allocated && strtol(allocated, NULL, 10) > 0)
        threads = bsv_min(threads, strtol(allocated, NULL, 10));
    return (int)bsv_max(threads, 1);
}

static void take_shares(const bsv_world *world, const bsv_job *job, const bsv_affinity *affinities,
                        bsv_placement *placement) {
    const bsv_affinity *own = &affinities[world->rank];
    int on_node = 1, on_cores = 1, on_gpu = 1;
    int64_t gpu_free = own->gpu_info.free_memory;
    for (const bsv_affinity *other = affinities; other < affinities + world->size; other++) {
        if (other == own || other->node != own->node)
            continue;
        cpu_set_t common;
        CPU_AND(&common, &own->cores, &other->cores);
        on_node++;
        on_cores += CPU_COUNT(&common) > 0;
        /* A dry run that sees no GPU assumes one for each rank, which takes the most host
         * memory. */
        if (*own->gpu_info.uuid && strcmp(other->gpu_info.uuid, own->gpu_info.uuid) == 0) {
            on_gpu++;
            /* The rank that started last saw the least free memory. */
            gpu_free = bsv_min(gpu_free, other->gpu_info.free_memory);
        }
    }
    placement->threads =
        job->solver.threads ? (int)job->solver.threads : default_threads(own, on_cores);
    /* A tenth is left for the system and the libraries' own allocations. */
    placement->host_memory = bsv_host_memory() / 10 * 9 / on_node;
    placement->gpu_memory = gpu_free / 10 * 9 / on_gpu;
    placement->ranks_on_gpu = on_gpu;
    /* All ranks use the same method, so it must fit the GPU with the least shared memory. */
    placement->gpu_shared_memory = own->gpu_info.shared_memory;
    for (const bsv_affinity *other = affinities; other < affinities + world->size; other++)
        placement->gpu_shared_memory =
            bsv_min(placement->gpu_shared_memory, other->gpu_info.shared_memory);
}

static void describe_devices(const bsv_world *world, const bsv_affinity *affinities,
                             bsv_placement *placement) {
    int nodes = 0, gpus = 0;
    char names[512] = "";
    for (int rank = 0; rank < world->size; rank++) {
        const bsv_gpu_info *gpu = &affinities[rank].gpu_info;
        const bool is_new = bsv_affinity_leads_gpu(affinities, rank);
        nodes += affinities[rank].node == rank;
        gpus += is_new;
        if (is_new && !strstr(names, gpu->name))
            bsv_append(names, sizeof names, "%s%s", *names ? ", " : "", gpu->name);
    }
    placement->nodes = nodes;
    char *text = placement->devices;
    if (gpus > 0)
        bsv_append(text, sizeof placement->devices, "%d GPU%s (%s)", gpus, bsv_plural(gpus), names);
    else
        bsv_append(text, sizeof placement->devices, "no GPU");
    bsv_append(text, sizeof placement->devices, " on %d node%s", nodes, bsv_plural(nodes));
}

static void warn_of_waste(const bsv_world *world, const bsv_job *job,
                          const bsv_affinity *affinities, bsv_placement *placement) {
    const size_t size = sizeof *placement->warnings;
    const bsv_gpu_use use = bsv_affinities_gpu_use(affinities, world->size);
    if (placement->device == BSV_DEVICE_GPU && *use.remark.text && !job->gpus.count)
        bsv_append(placement->warnings[placement->warning_count++], size, "%s", use.remark.text);
    if (placement->device == BSV_DEVICE_CPU && job->solver.device == BSV_DEVICE_AUTO &&
        bsv_slurm_job_gpus() > 0)
        bsv_append(placement->warnings[placement->warning_count++], size,
                   "this allocation has GPUs, but the job runs on the CPU, %s", placement->reason);
    if (bsv_slurm_unused_tasks() > 0)
        bsv_append(placement->warnings[placement->warning_count++], size,
                   "this allocation has %d tasks, but the job is one process; start it with srun "
                   "--mpi=%s",
                   bsv_slurm_unused_tasks(), bsv_slurm_plugin());
}

bsv_code bsv_place(const bsv_world *world, const bsv_job *job, const bsv_device_wish *wish,
                   bsv_placement *placement, bsv_error *error) {
    if (job->placement) { /* a process can bind to a GPU only once */
        *placement = *job->placement;
        return BSV_SUCCESS;
    }
    *placement = (bsv_placement){0};
    bsv_affinity own, *affinities = NULL;
    BSV_TRY(bsv_world_agree(world, bsv_affinity_take(world, &own, error), error));
    BSV_TRY(choose_device(world, job, wish, placement, &own, error));
    const bsv_code code = bsv_world_gather(world, &own, sizeof own, (void **)&affinities, error);
    if (code == BSV_SUCCESS) {
        take_shares(world, job, affinities, placement);
        describe_devices(world, affinities, placement);
        warn_of_waste(world, job, affinities, placement);
    }
    free(affinities);
    return code;
}
