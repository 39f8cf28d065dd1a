# Moore & Maier's study on AN4's letters: a stand-in for TI-ALPHA, and so not a replication.
# Boundaries are automatic alignments. docs/corpora.md shows how to cut the letters from AN4 itself.
_corpus: &corpus {format: manifest, path: corpora/an4/letters.csv}
_tables: &tables
  minerva2: {kind: minerva2, power: [1, 3, 7, 11, 19, 29, 41, 61, 101]}
  hmm1: {kind: hmm, states: 1, mixtures: [1, 3, 10, 30, 60, 120, 300]}
  hmm3: {kind: hmm, states: 3, mixtures: [1, 3, 10, 30, 60, 120]}
_small: &small {minerva2: {kind: minerva2, power: 11}}

experiments:
  # Tables 1 and 2, and half of Figure 1.
  an4_multi_speaker:
    corpus: *corpus
    split: {folds: 6}
    paper: multi_speaker
    models: *tables

  # Tables 1 and 3, and the other half.
  an4_speaker_independent:
    corpus: *corpus
    split: {by: fold}
    paper: speaker_independent
    models: *tables

  # Table 4. Each speaker has about 40 tokens, so folds of speakers stand in for speakers.
  an4_A:
    corpus: *corpus
    split:
      folds: 6
      test_tokens: 194
      train: {include: {fold: [1]}, per_label: 8}
    paper: A
    models: *small
  an4_B:
    corpus: *corpus
    split:
      folds: 6
      test_tokens: 194
      train: {include: {fold: [1, 2, 3, 4]}, per_label: 8}
    paper: B
    models:
      <<: *small
      # Section 4 tries its context windows on this experiment.
      context: {kind: minerva2, power: 11, features: {context: [2, 5, 10, 15, 20]}}
  an4_C:
    corpus: *corpus
    split:
      folds: 6
      test_tokens: 194
      train: {include: {fold: [1, 2, 3, 4]}, per_label: 16}
    paper: C
    models: *small
  an4_D:
    corpus: *corpus
    split:
      by: fold
      test_tokens: 194
      train: {include: {fold: [1, 2, 3, 4]}, per_label: 16}
    paper: D
    models: *small

  # Section 4's remedies, and what the paper leaves open.
  an4_remedies:
    corpus: *corpus
    split: {by: fold}
    models:
      paper: {kind: minerva2}
      normalised: {kind: minerva2, features: {normalize: [global, speaker]}}
      context: {kind: minerva2, features: {context: [3, 9]}}
      position: {kind: minerva2, features: {position: true}}
      similarity: {kind: minerva2, similarity: [weighted, mahalanobis, cosine]}
      balanced: {kind: minerva2, balance: true}
      automatic: {kind: minerva2, power: auto}
