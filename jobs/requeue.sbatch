#!/usr/bin/env bash
# A job longer than the queue allows: it stops before its time limit, requeues itself and resumes.
#   sbatch jobs/requeue.sbatch eigh in.h5 out.h5 [options]
# It always resumes. To start again, remove out.h5 and out.h5.partial.
#SBATCH --job-name=batchsolve
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=1G
#SBATCH --time=4:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# Leave time for the blocks in hand. Slurm sends this up to a minute early.
#SBATCH --signal=USR1@120
set -euo pipefail

# Load here the modules, or activate the environment, that you built with.

program=${BATCHSOLVE:-batchsolve}
plugin=${SLURM_MPI_TYPE:-$("$program" --mpi-plugin)}

code=0
srun --mpi="$plugin" --cpus-per-task="$SLURM_CPUS_PER_TASK" "$program" "$@" --resume || code=$?

# scancel ends this script too, so a cancelled job stays cancelled.
if ((code == 75)); then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$code"
