"""phonotrace: `snakemake -j 16 [--configfile my.yaml]`.

The plan turns the config into jobs, each named by a key that covers its settings, inputs and code.
A job's files appear together in cache/STAGE/KEY/, and the marker `done` stands for them all.

To add rules, include this file in a Snakefile of your own, as docs/extending.md shows.
"""

from phonotrace.plan.rules import Rules

planned = Rules(workflow, included=workflow.snakefile != str(workflow.main_snakefile))
if planned.included:
    config["user"] = planned.user_settings()


wildcard_constraints:
    job_key="[0-9a-f]{20}",


rule all:
    """Run and publish every experiment."""
    name:
        planned.name("all")
    localrule: True
    input:
        planned.targets,


include: "workflow/rules/ingest.smk"
include: "workflow/rules/align.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/score.smk"
include: "workflow/rules/results.smk"


# A workflow has one handler of each kind, and those of an including Snakefile come first.
if "onstart" not in globals():

    onstart:
        planned.start()


if "onsuccess" not in globals():

    onsuccess:
        planned.finish()


if "onerror" not in globals():

    onerror:
        planned.report_failures()
