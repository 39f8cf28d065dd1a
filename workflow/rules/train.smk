use rule ingest as memory with:
    output:
        "cache/memory/{key}/done",
    log:
        "logs/memory/{key}.log",


use rule ingest as train with:
    output:
        "cache/train/{key}/done",
    log:
        "logs/train/{key}.log",
