#!/usr/bin/env bash
# Several nodes, with a rank for each GPU. Keep --ntasks-per-node and --gpus-per-node equal.
#   sbatch jobs/many_nodes.sbatch eigh in.h5 out.h5 [options]
#SBATCH --job-name=batchsolve
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=1G
#SBATCH --time=1:00:00
# Two minutes before the limit the ranks stop cleanly. The same command with --resume goes on.
#SBATCH --signal=USR1@120
set -euo pipefail

# Load here the modules, or activate the environment, that you built with.

program=${BATCHSOLVE:-batchsolve}
plugin=${SLURM_MPI_TYPE:-$("$program" --mpi-plugin)}

# Where Slurm lacks that plugin (see `srun --mpi=list`), use instead: mpirun --bind-to none
srun --mpi="$plugin" --cpus-per-task="$SLURM_CPUS_PER_TASK" "$program" "$@"
