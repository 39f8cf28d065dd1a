"""One recipe a corpus format: `read(config, root)` yields its utterances."""
