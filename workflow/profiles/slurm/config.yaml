# phonotrace run --profile slurm, or in a checkout: snakemake --profile workflow/profiles/slurm
# Add your site's account and partition: --default-resources slurm_account=A slurm_partition=P
executor: slurm
jobs: 50
# Without this, the login node's core count would cap every job.
cores: 1024
local-cores: 2
latency-wait: 60
# Each retry asks for twice the memory and time.
retries: 2
slurm-init-seconds-before-status-checks: 5
