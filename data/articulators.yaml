# Articulators, on a synthetic corpus. It tests the mechanism, and says nothing of human speech.
_corpus: &corpus
  task: phone_classes
  corpus: {format: mocha, path: corpora/simulated_articulation, synthetic: true}
  features: {normalize: speaker}
  split: {by: speaker}
_both: &both
  streams: [audio, articulators]
  test_streams: [[audio, articulators], [audio]]

experiments:
  articulators:
    <<: *corpus
    models:
      audio: {kind: htm, control: true}
      both: {kind: htm, features: *both}

  # Trained with both streams, then trained further on speech that has no articulators.
  articulators_then_audio:
    <<: *corpus
    train_on: {format: timit, path: corpora/timit_sample}
    models:
      both: {kind: htm, features: {streams: [audio, articulators], test_streams: [audio]}}
