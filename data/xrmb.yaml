# Articulators on the X-ray microbeam database, with a TextGrid or .txt beside each recording.
# Untried on the real corpus.
_corpus: &corpus
  task: phone_classes
  corpus: {format: xrmb, path: corpora/xrmb, on_error: skip}
  features: {normalize: speaker}
  split: {by: speaker, folds: 4}
_both: &both
  streams: [audio, articulators]
  test_streams: [[audio, articulators], [audio]]

experiments:
  xrmb:
    <<: *corpus
    models:
      audio: {kind: htm, control: true}
      both: {kind: htm, features: *both}

  # Trained with both streams, then trained further on speech that has no articulators.
  xrmb_then_audio:
    <<: *corpus
    train_on: {format: timit, path: corpora/timit_sample}
    models:
      both: {kind: htm, features: {streams: [audio, articulators], test_streams: [audio]}}
