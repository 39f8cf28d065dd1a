rule ingest:
    """Check a corpus's recordings and labels, and make its table of utterances.

    The corpus's files are not listed as inputs, because the key covers their content.
    """
    name:
        planned.name("ingest")
    output:
        "cache/ingest/{job_key}/done",
    log:
        "logs/ingest/{job_key}.log",
    threads: planned.threads
    resources:
        **planned.resources,
    shell:
        planned.command("ingest")


rule split:
    """Divide the utterances into folds, each with a training set and a test set."""
    name:
        planned.name("split")
    localrule: True
    input:
        corpora=planned.made_by("ingest", "align", "cut"),
    output:
        "cache/split/{job_key}/done",
    log:
        "logs/split/{job_key}.log",
    threads: planned.threads
    resources:
        **planned.resources,
    shell:
        planned.command("split")
