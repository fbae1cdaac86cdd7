#include "run/launcher.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

/* The number in an environment variable, or 0 if it is not set. Slurm's counts of GPUs may be lists
 * with types, as in "volta:3,kepler:1", which are summed. */
static int number_in(const char *variable) {
    int64_t total = 0;
    for (const char *entry = getenv(variable); entry && *entry; entry += *entry == ',') {
        const size_t length = strcspn(entry, ",");
        const char *colon = memrchr(entry, ':', length);
        total += bsv_clamp(strtol(colon ? colon + 1 : entry, NULL, 10), 0, INT16_MAX);
        entry += length;
    }
    return (int)bsv_min(total, INT16_MAX);
}

/* Each launcher's variables for the number of processes and for the rank. The first launcher whose
 * variables are set counts, because under mpirun Slurm's variables describe mpirun's daemons. */
static const char *const variables[][2] = {{"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
                                           {"PMI_SIZE", "PMI_RANK"},
                                           {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"}};

enum { BY_MPIRUN, BY_PMI, BY_SRUN };

/* Whether the variables of launcher `which` were left by an outer launcher, such as the srun of an
 * interactive shell. The sign is a size of 1 within a Slurm step of several tasks. */
static bool is_left_over(size_t which) {
    return number_in(variables[which][0]) == 1 && number_in(variables[BY_SRUN][0]) > 1;
}

static size_t launcher(void) {
    size_t which = BY_MPIRUN;
    while (which < BY_SRUN && (!getenv(variables[which][0]) || is_left_over(which)))
        which++;
    return which;
}

bool bsv_launcher_offers_mpi(void) {
    /* A single task needs no MPI, and a shell under srun --pty could start MPI only once. */
    if (number_in(variables[launcher()][0]) == 1)
        return false;
    if (launcher() != BY_SRUN || (getenv("PMI_RANK") && !is_left_over(BY_PMI)) ||
        (getenv("PMIX_RANK") && !is_left_over(BY_MPIRUN)))
        return true;
    static const char *const marks[] = {"PALS_RANKID", "ALPS_APP_PE", "MV2_COMM_WORLD_SIZE",
                                        "FLUX_TASK_RANK"};
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        if (getenv(marks[i]))
            return true;
    return false;
}

bool bsv_launcher_is_open_mpi_on_one_node(void) {
    const int ranks = number_in("OMPI_COMM_WORLD_SIZE");
    return ranks > 0 && ranks == number_in("OMPI_COMM_WORLD_LOCAL_SIZE");
}

/* MPICH and its descendants use PMI-2 unless they were built for PMIx. The MPI standard allows
 * asking for the library's version before MPI starts. */
const char *bsv_slurm_plugin(void) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    if (MPI_Get_library_version(version, &length) != MPI_SUCCESS || strstr(version, "Open MPI"))
        return "pmix";
    if (strstr(version, "CRAY MPICH"))
        return "cray_shasta";
    return strstr(version, "--with-pmix") || strstr(version, "--with-pmi=pmix") ? "pmix" : "pmi2";
}

bsv_code bsv_launcher_check_size(int world_size, int *rank, bsv_error *error) {
    const size_t which = launcher();
    const int started = number_in(variables[which][0]);
    if (world_size > 1 || started <= 1)
        return BSV_SUCCESS;
    *rank = number_in(variables[which][1]);
    if (which != BY_MPIRUN && getenv("SLURM_STEP_NUM_TASKS"))
        return BSV_FAIL(error, BSV_INVALID,
                        "srun started %d tasks, and each would be rank 0 of its own job; use srun "
                        "--mpi=%s, or if they are separate jobs, unset SLURM_STEP_NUM_TASKS",
                        started, bsv_slurm_plugin());
    return BSV_FAIL(
        error, BSV_INVALID,
        "the launcher started %d processes, and each would be rank 0 of its own job; use "
        "the mpirun of the MPI that batchsolve was built with, or srun --mpi=%s",
        started, bsv_slurm_plugin());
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
