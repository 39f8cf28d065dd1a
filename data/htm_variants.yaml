# The comparisons that the HTM paper proposes: front ends, distances, D, and a tree for each class.
_timit: &timit
  task: phone_classes
  corpus: {format: timit, path: corpora/timit_sample, exclude: {sentence: [sa1, sa2]}}
  features: {normalize: speaker}
  split: {test: {dialect: [dr5, dr6]}}

experiments:
  front_ends:
    <<: *timit
    models:
      htm:
        kind: htm
        distance: [euclidean, mahalanobis]
        features: {kind: [log_spectrum, log_mel, mfcc, plp]}

  trees:
    <<: *timit
    models:
      shared: {kind: htm}
      separate: {kind: htm, separate: true}
      greedy: {kind: htm, grouping: greedy}
      transitions: {kind: htm, transitions: true}
      threshold: {kind: htm, threshold: [0.5, 0.8, 1.2]}
