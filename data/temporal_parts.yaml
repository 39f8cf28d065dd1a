# What each part of the temporal model contributes, its learning curve, and its error in noise.
_an4: &an4
  corpus: {format: manifest, path: corpora/an4/letters.csv}
  features: {normalize: speaker}
  split: {by: fold}
_fsdd: &fsdd
  corpus: {format: fsdd, path: corpora/fsdd}
  features: {normalize: speaker}
  split: {by: speaker}
_parts: &parts
  whole: {kind: temporal}
  no_order: {kind: temporal, positions: 1}
  six_positions: {kind: temporal, positions: 6}
  no_margins: {kind: temporal, margins: false}
  no_projection: {kind: temporal, project: false}
  no_averaging: {kind: temporal, neighbours: 0}
  no_adaptation: {kind: temporal, adapt: false}
  no_pruning: {kind: temporal, prune: false}
  # Sizes chosen inside the training data, with the same front end.
  hmm_auto: {kind: hmm, states: 8, mixtures: auto, project: true, margins: true, adapt: true}

experiments:
  an4_parts: {<<: *an4, models: *parts}
  fsdd_parts: {<<: *fsdd, models: *parts}
  an4_learning_curve:
    <<: *an4
    split: {by: fold, train: {per_label: [1, 2, 5, 10, all]}}
    models: &rivals
      temporal: {kind: temporal}
      hmm: {kind: hmm, states: 6, mixtures: [1, 4, 8, 16]}
  an4_noise:
    <<: *an4
    noise: [clean, 20, 10, 0]
    models: *rivals
