rule echo:
    """Probe MINERVA2's memory with each fold's test set, and make scores.zarr of the echoes."""
    name:
        planned.name("echo")
    input:
        folds=planned.made_by("split"),
        features=planned.made_by("features"),
        memory=planned.made_by("memory"),
    output:
        "cache/echo/{job_key}/done",
    log:
        "logs/echo/{job_key}.log",
    threads: planned.threads
    resources:
        **planned.resources,
    shell:
        planned.command("echo")


rule score:
    """Run each fold's model on its test set, and make scores.zarr."""
    name:
        planned.name("score")
    input:
        folds=planned.made_by("split"),
        features=planned.made_by("features"),
        models=planned.made_by("train"),
    output:
        "cache/score/{job_key}/done",
    log:
        "logs/score/{job_key}.log",
    threads: planned.threads
    resources:
        **planned.resources,
    shell:
        planned.command("score")
