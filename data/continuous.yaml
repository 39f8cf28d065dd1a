# The three families on AN4's sentences, trained from its transcripts through the aligner.
experiments:
  an4_continuous:
    task: continuous
    corpus: {format: sphinx, path: corpora/an4}
    features: {normalize: speaker}
    split: given
    models:
      hmm: {kind: hmm, mixtures: 8, project: true, adapt: true}
      temporal: {kind: temporal}
      htm: {kind: htm}
