# Moore & Maier's study on spoken digits: a stand-in for TI-ALPHA, and so not a replication.
# FSDD is downloaded, unless you add `path: FOLDER` here.
_corpus: &corpus {format: fsdd}
_tables: &tables
  minerva2: {kind: minerva2, power: [1, 3, 7, 11, 19, 29, 41, 61, 101]}
  hmm1: {kind: hmm, states: 1, mixtures: [1, 3, 10, 30, 60, 120, 300]}
  hmm3: {kind: hmm, states: 3, mixtures: [1, 3, 10, 30, 60, 120]}
_small: &small {minerva2: {kind: minerva2, power: 11}}

experiments:
  # Tables 1 and 2, and half of Figure 1.
  fsdd_multi_speaker:
    corpus: *corpus
    split: given
    paper: multi_speaker
    models: *tables

  # Tables 1 and 3, and the other half.
  fsdd_speaker_independent:
    corpus: *corpus
    split: {given: true, hold_out: speaker}
    paper: speaker_independent
    models: *tables

  # Table 4. Tokens a word are as in the paper.
  fsdd_A:
    corpus: *corpus
    split:
      given: true
      test_tokens: 194
      train: {include: {speaker: [george, jackson]}, per_label: 8}
    paper: A
    models: *small
  fsdd_B:
    corpus: *corpus
    split:
      given: true
      test_tokens: 194
      train: {include: {speaker: [lucas, nicolas, theo, yweweler]}, per_label: 8}
    paper: B
    models:
      <<: *small
      # Section 4 tries its context windows on this experiment.
      context: {kind: minerva2, power: 11, features: {context: [2, 5, 10, 15, 20]}}
  fsdd_C:
    corpus: *corpus
    split:
      given: true
      test_tokens: 194
      train: {include: {speaker: [lucas, nicolas, theo, yweweler]}, per_label: 16}
    paper: C
    models: *small
  fsdd_D:
    corpus: *corpus
    split:
      given: true
      hold_out: speaker
      test_tokens: 194
      train: {include: {speaker: [lucas, nicolas, theo, yweweler]}, per_label: 16}
    paper: D
    models: *small

  # Section 4's remedies, and what the paper leaves open.
  fsdd_remedies:
    corpus: *corpus
    split: {given: true, hold_out: speaker}
    models:
      paper: {kind: minerva2}
      normalised: {kind: minerva2, features: {normalize: [global, speaker]}}
      context: {kind: minerva2, features: {context: [3, 9]}}
      position: {kind: minerva2, features: {position: true}}
      similarity: {kind: minerva2, similarity: [weighted, mahalanobis, cosine]}
      balanced: {kind: minerva2, balance: true}
      automatic: {kind: minerva2, power: auto}
