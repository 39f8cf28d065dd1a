rule features:
    """Make features.zarr, the frames of each utterance, with noise added if the config asks."""
    name:
        planned.name("features")
    input:
        corpora=planned.made_by("ingest", "align", "cut"),
    output:
        "cache/features/{job_key}/done",
    log:
        "logs/features/{job_key}.log",
    threads: planned.threads
    resources:
        **planned.resources,
    shell:
        planned.command("features")
