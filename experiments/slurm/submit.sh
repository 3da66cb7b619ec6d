#!/usr/bin/env bash
# Submits `nplab reproduce` to Slurm as an array of shards, and a job that then writes
# the report. sbatch takes the partition, account and time limit from its own variables,
# such as SBATCH_PARTITION and SBATCH_TIMELIMIT. OUT must be shared by the nodes.
#
# usage: [PRESET=quick] [SHARDS=8] [CPUS=2] [SEEDS=1] [OUT=.] submit.sh NPLAB [STUDY...]
set -euo pipefail

nplab=${1:?give the path of the nplab binary}
shift
preset=${PRESET:-quick} shards=${SHARDS:-8} cpus=${CPUS:-2} seeds=${SEEDS:-1}
for number in "$shards" "$cpus" "$seeds"; do
  [[ $number =~ ^[1-9][0-9]*$ ]] || { echo "SHARDS, CPUS and SEEDS must be positive numbers, not '$number'" >&2; exit 2; }
done
command -v sbatch >/dev/null || { echo "sbatch was not found; run this on the cluster's login node" >&2; exit 1; }

mkdir -p -- "${OUT:-.}/runs/slurm"
out=$(cd -- "${OUT:-.}" && pwd)
# The jobs run a copy, so that building again does not change them.
work=$(mktemp -d "$out/runs/slurm/$preset.XXXXXX")
cp -- "$nplab" "$work/nplab"

common=(--preset "$preset" --out "$out" --seeds "$seeds" --threads "$cpus")
submit() { sbatch --parsable --chdir "$work" --cpus-per-task "$cpus" "$@" | cut -d ';' -f 1; }
job=$(dirname -- "${BASH_SOURCE[0]}")/job.sh
if [[ -n ${NPLAB_DATA:-} && $NPLAB_DATA != /* ]]; then export NPLAB_DATA=$PWD/$NPLAB_DATA; fi

array=$(submit --job-name nplab --array "1-$shards" --output 'shard-%a.log' --open-mode append --requeue --signal B:USR1@60 \
  "$job" ./nplab reproduce "${common[@]}" "$@")
report=$(submit --job-name nplab-report --dependency "afterany:$array" --output report.log "$job" ./nplab report "${common[@]}" "$@")
echo "Submitted $shards shards as job $array, and their report as job $report. The logs are in $work."
