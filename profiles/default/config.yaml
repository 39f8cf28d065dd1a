# Snakemake reads this by itself, because it lies beside the Snakefile.
# A job's key covers all that it depends on, and its result appears by one rename. So a dead
# run's lock, its unfinished jobs and Snakemake's own records have nothing to add.
# That is not true of other rules, so the Snakefile refuses to run any under this profile.
nolock: true
ignore-incomplete: true
drop-metadata: true
rerun-triggers: mtime
scheduler: greedy
