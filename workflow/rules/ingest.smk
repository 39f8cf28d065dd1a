# Every other rule takes its inputs, resources and command from this one.
rule ingest:
    input:
        planned.inputs,
    output:
        "cache/ingest/{key}/done",
    log:
        "logs/ingest/{key}.log",
    threads: planned.threads
    resources:
        mem_mb=planned.megabytes,
        runtime=planned.minutes,
        processes=1,
    shell:
        planned.command


use rule ingest as split with:
    output:
        "cache/split/{key}/done",
    log:
        "logs/split/{key}.log",
