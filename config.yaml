# The default experiments. They run offline, on data that ships with phonotrace.
# Every key is described in docs/config.md. A list where one value is expected is a sweep.
experiments:
  demo:
    corpus: {format: manifest, path: "bundled:demo/letters.csv", synthetic: true}
    split: given
    models:
      minerva2: {kind: minerva2, power: [3, 11, 29, 61]}
      hmm: {kind: hmm, states: [1, 3], mixtures: [1, 4, 16]}
      temporal: {kind: temporal}

  demo_new_speakers:
    corpus: {format: manifest, path: "bundled:demo/letters.csv", synthetic: true}
    features: {normalize: speaker}
    split: {by: speaker, folds: 4}
    models:
      minerva2: {kind: minerva2}
      hmm: {kind: hmm, states: 6, mixtures: [1, 4]}
      temporal: {kind: temporal}
      htm: {kind: htm}

  # Real vowel formants, measured by Peterson & Barney (1952).
  peterson_barney:
    corpus:
      format: table
      path: "bundled:peterson_barney.csv"
      label: Vowel
      speaker: Speaker
      columns: [F0, F1, F2, F3]
    split: {by: speaker}
    models:
      minerva2: {kind: minerva2, power: [3, 29, 61], features: {normalize: [none, global]}}
      knn: {kind: knn}
      svm: {kind: svm}
      gmm: {kind: gmm, mixtures: 1}
