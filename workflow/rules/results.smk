rule evaluate:
    """Compare the scores with the labels, and make the experiment's tables and TextGrids."""
    name:
        planned.name("evaluate")
    input:
        corpora=planned.made_by("ingest", "align", "cut"),
        folds=planned.made_by("split"),
        features=planned.made_by("features"),
        models=planned.made_by("memory", "train"),
        scores=planned.made_by("echo", "score"),
    output:
        "cache/evaluate/{job_key}/done",
    log:
        "logs/evaluate/{job_key}.log",
    threads: planned.threads
    resources:
        **planned.resources,
    shell:
        planned.command("evaluate")


rule report:
    """Make report.html and its figures."""
    name:
        planned.name("report")
    input:
        corpora=planned.made_by("ingest", "align", "cut"),
        folds=planned.made_by("split"),
        features=planned.made_by("features"),
        models=planned.made_by("memory", "train"),
        scores=planned.made_by("echo", "score"),
        tables=planned.made_by("evaluate"),
    output:
        "cache/report/{job_key}/done",
    log:
        "logs/report/{job_key}.log",
    threads: planned.threads
    resources:
        **planned.resources,
    shell:
        planned.command("report")


rule publish:
    """Copy the tables and the report to results/EXPERIMENT, and link the stores there."""
    name:
        planned.name("publish")
    localrule: True
    input:
        tables=planned.made_by("evaluate"),
        page=planned.made_by("report"),
        stores=planned.made_by("align", "features", "memory", "train", "echo", "score"),
    output:
        "results/{experiment}/.phonotrace/{job_key}",
    log:
        "logs/publish/{experiment}/{job_key}.log",
    threads: planned.threads
    resources:
        **planned.resources,
    shell:
        planned.command("publish")


rule table:
    """Declare a published table, such as results/EXPERIMENT/metrics.csv, for other rules to use.

    Snakemake deletes a rule's outputs before it runs, so `publish` cannot declare the tables: it
    must first see whether the user has edited them. This rule writes nothing, and `update` stops
    the deletion.
    """
    name:
        planned.name("table")
    localrule: True
    input:
        published=planned.publication,
    output:
        update("results/{table}"),
    wildcard_constraints:
        table=planned.table_pattern(
            "metrics.csv",
            "predictions.csv",
            "utterances.csv",
            "errors_by.csv",
            "comparisons.csv",
            "confusions.csv",
            "echoes.csv",
            "echo_frames.csv",
            "detection.csv",
            "det.csv",
            "events.csv",
            "transitions.csv",
            "words.csv",
            "phones.csv",
            "untranscribed.csv",
            "guessed_lexicon.txt",
            "report.html",
            "summary.txt",
        ),
    shell:
        "test -e {output:q} || "
        "{{ echo error: {output:q} is not among the tables of its experiment >&2; exit 1; }}"
