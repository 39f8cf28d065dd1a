use rule ingest as evaluate with:
    output:
        "cache/evaluate/{key}/done",
    log:
        "logs/evaluate/{key}.log",


use rule ingest as report with:
    output:
        "cache/report/{key}/done",
    log:
        "logs/report/{key}.log",


use rule ingest as publish with:
    output:
        "results/{experiment}/.phonotrace/{key}",
    log:
        "logs/publish/{experiment}/{key}.log",
