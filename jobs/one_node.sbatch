#!/usr/bin/env bash
# One node, with a rank for each GPU. Flags to sbatch override the lines below.
#   sbatch jobs/one_node.sbatch eigh in.h5 out.h5 [options]
#SBATCH --job-name=batchsolve
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=1G
#SBATCH --time=1:00:00
# Two minutes before the limit the ranks stop cleanly. The same command with --resume goes on.
#SBATCH --signal=USR1@120
set -euo pipefail

# Load here the modules, or activate the environment, that you built with.

program=${BATCHSOLVE:-batchsolve}
plugin=${SLURM_MPI_TYPE:-$("$program" --mpi-plugin)}

# Some versions of srun do not inherit --cpus-per-task.
srun --mpi="$plugin" --cpus-per-task="$SLURM_CPUS_PER_TASK" "$program" "$@"
