use rule ingest as echo with:
    output:
        "cache/echo/{key}/done",
    log:
        "logs/echo/{key}.log",


use rule ingest as score with:
    output:
        "cache/score/{key}/done",
    log:
        "logs/score/{key}.log",
