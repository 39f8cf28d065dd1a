# Forced alignment of TIMIT or its sample, scored against its transcribers' boundaries.
experiments:
  timit_alignment:
    task: align
    corpus: {format: timit, path: corpora/timit_sample}

  timit_methods:
    task: align
    corpus: {format: timit, path: corpora/timit_sample}
    aligner: {method: [pretrained, refined, retrained, flat]}
