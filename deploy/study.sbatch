#!/usr/bin/env bash
# A study on one node, from an environment that has die1va:
#     sbatch deploy/study.sbatch WORKFLOW.toml RUN
# If the time runs out, submit it again: the run resumes. Further arguments go to `die1va run`, so
#     sbatch --cpus-per-task=1 deploy/study.sbatch WORKFLOW.toml RUN --cluster deploy/slurm.toml
# keeps the client of a larger study off the login node.

#SBATCH --job-name=die1va
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=16
#SBATCH --mem=16G
#SBATCH --time=04:00:00
#SBATCH --output=die1va-%j.log

set -euo pipefail
workflow=${1:?name the workflow file}
run=${2:?name the folder of the run}
shift 2

if [[ " $* " != *" --cluster"* ]]; then
    set -- --workers "${SLURM_CPUS_PER_TASK:-1}" "$@"
fi
exec die1va run "$workflow" --output "$run" "$@"
