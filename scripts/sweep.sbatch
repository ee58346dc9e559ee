#!/bin/bash
# A sweep as a job array, in which task N makes run N of `panotrain sweep NAME --list`. The
# arguments are those of `panotrain sweep`:
#
#     sbatch --array=1-16 --gpus=1 scripts/sweep.sbatch mask-mode --caches /scratch -o runs
#
# A task saves and requeues itself shortly before its time limit. If any fail, submit the same line
# again: finished runs are kept. Then `panotrain compare runs` prints the table.
#
#SBATCH --job-name=panotrain-sweep
#SBATCH --output=sweep-%A_%a.log
#SBATCH --open-mode=append
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=4G
#SBATCH --time=4:00:00
#SBATCH --signal=USR2@180
#SBATCH --requeue
set -uo pipefail

run=${SLURM_ARRAY_TASK_ID:?give sbatch --array=1-N, for a sweep of N runs}
ended_by_slurm=false
trap 'ended_by_slurm=true' TERM

srun --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit=0 --wait=120 \
    panotrain sweep "$@" --run "$run"
status=$?
# Status 75 means saved and stopped. The array's bare id would requeue all of its tasks.
if ((status == 75)) && ! $ended_by_slurm; then
    exec scontrol requeue "${SLURM_ARRAY_JOB_ID}_$run"
fi
exit "$status"
