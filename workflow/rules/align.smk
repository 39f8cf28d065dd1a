use rule ingest as align with:
    output:
        "cache/align/{key}/done",
    log:
        "logs/align/{key}.log",


use rule ingest as cut with:
    output:
        "cache/cut/{key}/done",
    log:
        "logs/cut/{key}.log",
