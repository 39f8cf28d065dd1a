rule memory:
    """Make memory.zarr, the traces that MINERVA2 stores for the word task."""
    name:
        planned.name("memory")
    input:
        folds=planned.made_by("split"),
        features=planned.made_by("features"),
    output:
        "cache/memory/{job_key}/done",
    log:
        "logs/memory/{job_key}.log",
    threads: planned.threads
    resources:
        **planned.resources,
    shell:
        planned.command("memory")


rule train:
    """Fit a model to each fold's training set, and make a store for each under models/."""
    name:
        planned.name("train")
    input:
        folds=planned.made_by("split"),
        features=planned.made_by("features"),
        earlier_generation=planned.made_by("train"),
    output:
        "cache/train/{job_key}/done",
    log:
        "logs/train/{job_key}.log",
    threads: planned.threads
    resources:
        **planned.resources,
    shell:
        planned.command("train")
