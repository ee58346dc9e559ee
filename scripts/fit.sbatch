#!/bin/bash
# One run, with one task for each GPU. The arguments are those of `panotrain fit`:
#
#     sbatch --nodes=2 --ntasks-per-node=4 --gpus-per-node=4 scripts/fit.sbatch CACHE -o RUN
#
# Three minutes before the time limit the run saves, and the job puts itself back in the queue.
# A job that is cancelled or pre-empted saves too; then it is SLURM that decides about requeueing.
#
#SBATCH --job-name=panotrain-fit
#SBATCH --output=fit-%j.log
#SBATCH --open-mode=append
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=4G
#SBATCH --time=4:00:00
#SBATCH --signal=USR2@180
#SBATCH --requeue
set -uo pipefail

saved_and_stopped=75
ended_by_slurm=false
trap 'ended_by_slurm=true' TERM

# --kill-on-bad-exit would replace the status of a saved run with that of the kill.
srun --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit=0 --wait=120 panotrain fit "$@"
status=$?
if ((status == saved_and_stopped)) && ! $ended_by_slurm; then
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
