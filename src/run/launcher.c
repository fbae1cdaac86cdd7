#include "run/launcher.h"

#include <stdlib.h>
#include <string.h>

#include "base/size.h"

/* Slurm may put a type first, as in "a100:2". */
static int number_in(const char *variable) {
    const char *text = getenv(variable);
    if (!text)
        return 0;
    const char *colon = strrchr(text, ':');
    return (int)bsv_clamp(strtol(colon ? colon + 1 : text, NULL, 10), 0, INT16_MAX);
}

/* Under mpirun, Slurm's step is that of its daemons, so the first that is set counts. */
static const char *const variables[][2] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                           {"PMI_SIZE", "PMI_RANK"},
                                           {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};

static size_t launcher(void) {
    size_t which = 0;
    while (which < 2 && !getenv(variables[which][0]))
        which++;
    return which;
}

bool bsv_launcher_offers_mpi(void) {
    /* One task needs none, and a shell under srun --pty could start MPI only once. */
    if (number_in(variables[launcher()][0]) == 1)
        return false;
    static const char *const marks[] = {
        "OMPI_COMM_WORLD_SIZE", "PMIX_RANK",           "PMI_RANK",      "PMI_SIZE", "PALS_RANKID",
        "ALPS_APP_PE",          "MV2_COMM_WORLD_SIZE", "FLUX_TASK_RANK"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (getenv(marks[i]))
            return true;
    return false;
}

bsv_code bsv_launcher_skip_networks(bsv_error *error) {
    const int ranks = number_in("OMPI_COMM_WORLD_SIZE");
    if (ranks == 0 || ranks != number_in("OMPI_COMM_WORLD_LOCAL_SIZE"))
        return BSV_SUCCESS;
    if (setenv("OMPI_MCA_pml", "ob1", 0) != 0 ||
        setenv("OMPI_MCA_btl", "^ofi,openib,uct,usnic", 0) != 0)
        return BSV_FAIL_ERRNO(error, BSV_FAILED, "cannot set Open MPI's variables");
    return BSV_SUCCESS;
}

bsv_code bsv_launcher_check_size(int world_size, int *rank, bsv_error *error) {
    const size_t which = launcher();
    const int started = number_in(variables[which][0]);
    if (world_size > 1 || started <= 1)
        return BSV_SUCCESS;
    *rank = number_in(variables[which][1]);
    if (which > 0 && getenv("SLURM_STEP_NUM_TASKS"))
        return BSV_FAIL(error, BSV_INVALID,
                        "srun started %d tasks, and each would be rank 0 of its own job; use srun "
                        "--mpi=pmix, or if they are separate jobs, unset SLURM_STEP_NUM_TASKS",
                        started);
    return BSV_FAIL(
        error, BSV_INVALID,
        "the launcher started %d processes, and each would be rank 0 of its own job; use "
        "the mpirun of the MPI that batchsolve was built with, or srun --mpi=pmix",
        started);
}

bool bsv_in_slurm_job(void) {
    return getenv("SLURM_JOB_ID") != NULL;
}

int bsv_slurm_unused_tasks(void) {
    const bool alone = !bsv_launcher_offers_mpi() && !getenv(variables[launcher()][0]);
    return alone && number_in("SLURM_NTASKS") > 1 ? number_in("SLURM_NTASKS") : 0;
}

int bsv_slurm_node_gpus(void) {
    const bool has_some = getenv("SLURM_JOB_GPUS") || getenv("SLURM_STEP_GPUS");
    return (int)bsv_max(number_in("SLURM_GPUS_ON_NODE"), has_some);
}

int bsv_slurm_job_gpus(void) {
    const int by_task = number_in("SLURM_GPUS_PER_TASK") * number_in("SLURM_NTASKS");
    const int by_node = number_in("SLURM_GPUS_PER_NODE") * number_in("SLURM_JOB_NUM_NODES");
    return (int)bsv_max(bsv_max(by_task, by_node),
                        bsv_max(number_in("SLURM_GPUS"), bsv_slurm_node_gpus()));
}
