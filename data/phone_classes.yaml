# The HTM paper's detectors, on TIMIT or its sample.
_timit: &timit
  task: phone_classes
  corpus: {format: timit, path: corpora/timit_sample, exclude: {sentence: [sa1, sa2]}}
  features: {normalize: speaker}
  split: {by: dialect}

experiments:
  detectors:
    <<: *timit
    models:
      htm: {kind: htm, top: [readout, counting]}
      gmm: {kind: gmm}
      hmm: {kind: hmm, mixtures: 8}
      minerva2: {kind: minerva2}
      knn: {kind: knn}
      temporal: {kind: temporal}

  detectors_in_noise:
    <<: *timit
    noise: [clean, 20, 10, 0]
    models:
      htm: {kind: htm}
      denoised: {kind: htm, features: {denoise: true}}
      hmm: {kind: hmm, mixtures: 8}

  levels:
    <<: *timit
    models:
      htm: {kind: htm, top: [readout, counting], top_sees: [[1], [2], [3]]}
