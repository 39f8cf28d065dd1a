"""phonotrace: `snakemake -j 16 [--configfile my.yaml]`.

The plan turns the config into jobs, each named by a key that covers its settings, inputs and code.
"""

from phonotrace.plan.rules import Rules

planned = Rules(workflow)


wildcard_constraints:
    key="[0-9a-f]{20}",


localrules:
    all,
    split,
    publish,


rule all:
    input:
        planned.targets,


include: "workflow/rules/ingest.smk"
include: "workflow/rules/align.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/results.smk"


onstart:
    planned.handle_interrupts()


onsuccess:
    planned.finish()


onerror:
    planned.report_failures()
