rule align:
    """Train an aligner on a corpus, and make the times of its words and phones."""
    name:
        planned.name("align")
    input:
        corpus=planned.made_by("ingest"),
    output:
        "cache/align/{job_key}/done",
    log:
        "logs/align/{job_key}.log",
    threads: planned.threads
    resources:
        **planned.resources,
    shell:
        planned.command("align")


rule cut:
    """Make a corpus of word tokens from sentences whose words have times."""
    name:
        planned.name("cut")
    input:
        sentences=planned.made_by("ingest", "align", "cut"),
    output:
        "cache/cut/{job_key}/done",
    log:
        "logs/cut/{job_key}.log",
    threads: planned.threads
    resources:
        **planned.resources,
    shell:
        planned.command("cut")
