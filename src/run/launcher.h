/* What Slurm and launchers such as mpirun and srun say about a job, in environment variables. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Whether a launcher expects this process to start MPI. It is false for a single task. */
bool bsv_launcher_offers_mpi(void);

/* Whether Open MPI's mpirun has started the job, with all ranks on this node. */
bool bsv_launcher_is_open_mpi_on_one_node(void);

/* Returns the value of srun's --mpi that suits the MPI library of this program. */
const char *bsv_slurm_plugin(void);

/* Fails if `world_size` is 1 although the launcher started several processes, because each would
 * act as rank 0. In that case `*rank` is set to the launcher's number for this process. */
bsv_code bsv_launcher_check_size(int world_size, int *rank, bsv_error *error);

/* Whether this process runs within a Slurm allocation. */
bool bsv_in_slurm_job(void);

/* If a Slurm job has several tasks but runs this process without a launcher, returns the number of
 * tasks. Otherwise returns 0. */
int bsv_slurm_unused_tasks(void);

/* Returns how many GPUs Slurm has granted on this node, or 0 if it does not say. */
int bsv_slurm_node_gpus(void);

/* Returns how many GPUs Slurm has granted to the whole job, or 0 if it does not say. */
int bsv_slurm_job_gpus(void);
