use rule ingest as features with:
    output:
        "cache/features/{key}/done",
    log:
        "logs/features/{key}.log",
