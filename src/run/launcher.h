/* What launchers and Slurm say about a job, through the environment. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Whether a launcher waits for this process to start MPI. */
bool bsv_launcher_offers_mpi(void);

bool bsv_launcher_is_open_mpi_on_one_node(void);

/* What srun --mpi must be for the MPI library of this program. */
const char *bsv_slurm_plugin(void);

/* Refuses a `world_size` of 1 where several processes were started together: each would take
 * itself for rank 0. `*rank` becomes the launcher's number for this one. */
bsv_code bsv_launcher_check_size(int world_size, int *rank, bsv_error *error);

bool bsv_in_slurm_job(void);

/* The tasks of a job whose script runs this process with no launcher at all, else 0. */
int bsv_slurm_unused_tasks(void);

/* What Slurm has granted, on this node and to the whole job; 0 where it does not say. */
int bsv_slurm_node_gpus(void);
int bsv_slurm_job_gpus(void);
