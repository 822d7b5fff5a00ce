#!/bin/bash
# UNTESTED: this file has not been run under Slurm.
#
# From this folder, in an environment that has this package and that every node can see:
#
#   sbatch slurm.sbatch
#
# A requeued or resubmitted job continues from the run folder.
#SBATCH --job-name=overnight
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=08:20:00
#SBATCH --requeue
set -euo pipefail

# Without a token, anyone who can reach the nodes could run code as you.
RAY_AUTH_TOKEN=$(python -c "import secrets; print(secrets.token_hex(32))")
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

nodes=$(scontrol show hostnames "$SLURM_JOB_NODELIST")
head=${nodes%%$'\n'*}

# This starts Ray on every node, runs the script on the head, and then stops Ray.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" \
  ray symmetric-run --address "$head:6379" --min-nodes "$SLURM_JOB_NUM_NODES" --num-cpus="$SLURM_CPUS_PER_TASK" \
  -- python overnight.py --time-budget 8h --run-dir "$HOME/runs/overnight"
