#!/bin/bash
# One cache, written by a job array. The arguments are those of `panosynth generate`:
#
#     sbatch --array=1-8 scripts/generate.sbatch 3d60 /data/3D60 -o /scratch/3d60
#
# The cache is complete when the last part ends. If any part fails or is cancelled, submit the same
# line again: finished shards are kept. To resubmit only some parts, say how many there are in all:
#
#     PARTS=8 sbatch --array=3,5 scripts/generate.sbatch 3d60 /data/3D60 -o /scratch/3d60
#
#SBATCH --job-name=panosynth-generate
#SBATCH --output=generate-%A_%a.log
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=1G
#SBATCH --time=2:00:00
#SBATCH --requeue
set -euo pipefail

parts=${PARTS:-${SLURM_ARRAY_TASK_COUNT:-1}}
part=${SLURM_ARRAY_TASK_ID:-1}
if [[ -z ${PARTS:-} ]] && ((${SLURM_ARRAY_TASK_MAX:-1} > parts)); then
    echo "This array holds only some of the parts. Set PARTS to their number in all." >&2
    exit 2
fi
exec panosynth generate "$@" --part "$part/$parts"
