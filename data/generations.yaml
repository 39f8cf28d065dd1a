# Detectors trained on TIMIT's labels, then refined on automatically aligned corpora in turn.
experiments:
  generations:
    task: phone_classes
    corpus: {format: timit, path: corpora/timit_sample, exclude: {sentence: [sa1, sa2]}}
    features: {normalize: speaker}
    split: {test: {dialect: [dr5, dr6]}}
    train_on:
      - {format: librispeech, path: corpora/librispeech}
      - {format: arctic, path: corpora/arctic}
      - {format: sphinx, path: corpora/an4, include: {split: [train]}}
    test_on:
      - {format: sphinx, path: corpora/an4, include: {split: [test]}, name: an4_test}
      - {format: mocha, path: corpora/simulated_articulation, synthetic: true, include: {speaker: [sim1]}}
    models:
      htm: {kind: htm}
