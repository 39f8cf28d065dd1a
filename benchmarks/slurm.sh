#!/usr/bin/env bash
# Runs the default experiments on a one-node SLURM, and compares the results with a local run.
# It needs root, and Debian's slurm-wlm, munge and iproute2. The cluster lives in
# namespaces of its own, so nothing outside can reach it, and it is stopped on exit.
set -euo pipefail
if [ "${1:-}" != inside ]; then
    exec unshare --net --uts --mount bash "$0" inside "$@"
fi
shift
phonotrace=$(realpath "$(dirname "$0")/../.venv/bin")/phonotrace
hostname localhost
ip link set lo up
# SLURM resolves no name unless the machine has an IPv4 address other than 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

site=$(mktemp -d)
trap 'kill $(jobs -p); wait; rm -rf "$site"' EXIT
mkdir "$site/state" "$site/spool" "$site/etc"
# Snakemake clears SLURM_CONF, so the config takes the usual place, within this namespace only.
mount --bind "$site/etc" /etc/slurm
mungekey --keyfile "$site/munge.key"
cat > /etc/slurm/slurm.conf <<CONF
ClusterName=one
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$site/munge.socket
StateSaveLocation=$site/state
SlurmdSpoolDir=$site/spool
SlurmctldPidFile=$site/slurmctld.pid
SlurmdPidFile=$site/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=8 RealMemory=8000
PartitionName=all Nodes=ALL Default=YES State=UP
CONF
munged --foreground --force --key-file "$site/munge.key" --socket "$site/munge.socket" \
    --pid-file "$site/munged.pid" --seed-file "$site/munged.seed" 2> "$site/munged.log" &
sleep 1
slurmctld -D 2> "$site/slurmctld.log" >&2 &
slurmd -D 2> "$site/slurmd.log" >&2 &
for _ in $(seq 30); do
    [ "$(sinfo --noheader --format %t)" = idle ] && break
    sleep 1
done
sinfo --noheader --format %t | grep -q idle || { tail "$site"/*.log; exit 1; }

time "$phonotrace" run -d "$site/cluster" --profile slurm --slurm-status-command squeue \
    --slurm-no-account --config job_seconds=5 "$@" ||
    { find "$site/cluster/.snakemake/slurm_logs" -name "*.log" -exec tail -n 40 {} +; exit 1; }
time "$phonotrace" run -d "$site/local" --quiet all "$@" > /dev/null
for table in "$site"/local/results/*/{metrics,predictions}.csv; do
    cmp "$table" "${table/\/local\//\/cluster\/}"
done
echo "SLURM ran $(squeue --noheader --states all | wc -l) jobs, and its results equal the local run's."
