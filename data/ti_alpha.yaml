# Moore & Maier (2007) in full. Put TI-46, as the LDC distributes it, in corpora/ti46.
# The reader has been tested only on a tree built in that layout.
_corpus: &corpus {format: ti46, path: corpora/ti46, include: {vocabulary: [ti_alpha]}}
_tables: &tables
  minerva2: {kind: minerva2, power: [1, 3, 7, 11, 19, 29, 41, 61, 101]}
  hmm1: {kind: hmm, states: 1, mixtures: [1, 3, 10, 30, 60, 120, 300]}
  hmm3: {kind: hmm, states: 3, mixtures: [1, 3, 10, 30, 60, 120]}
_small: &small {minerva2: {kind: minerva2, power: 11}}

experiments:
  # Tables 1 and 2, and half of Figure 1.
  ti_alpha_multi_speaker:
    corpus: *corpus
    split: given
    paper: multi_speaker
    models: *tables

  # Tables 1 and 3, and the other half.
  ti_alpha_speaker_independent:
    corpus: *corpus
    split: {given: true, hold_out: speaker}
    paper: speaker_independent
    models: *tables

  # Table 4. Its four speakers "M7 - F2" are read as M7, M8, F1 and F2, which is a guess.
  ti_alpha_A:
    corpus: *corpus
    split:
      given: true
      test_tokens: 194
      train: {include: {speaker: [m1, f8]}, per_label: 8}
    paper: A
    models: *small
  ti_alpha_B:
    corpus: *corpus
    split:
      given: true
      test_tokens: 194
      train: {include: {speaker: [m7, m8, f1, f2]}, per_label: 8}
    paper: B
    models:
      <<: *small
      # Section 4 tries its context windows on this experiment.
      context: {kind: minerva2, power: 11, features: {context: [2, 5, 10, 15, 20]}}
  ti_alpha_C:
    corpus: *corpus
    split:
      given: true
      test_tokens: 194
      train: {include: {speaker: [m7, m8, f1, f2]}, per_label: 16}
    paper: C
    models: *small
  ti_alpha_D:
    corpus: *corpus
    split:
      given: true
      hold_out: speaker
      test_tokens: 194
      train: {include: {speaker: [m7, m8, f1, f2]}, per_label: 16}
    paper: D
    models: *small

  # Section 4's remedies, and what the paper leaves open.
  ti_alpha_remedies:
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
