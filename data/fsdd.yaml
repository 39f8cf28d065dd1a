# Real speech: the Free Spoken Digit Dataset (CC BY-SA 4.0), downloaded into downloads/fsdd.
# For a copy that you already have, add its folder: corpus: {format: fsdd, path: FOLDER}
experiments:
  fsdd:
    corpus: &fsdd {format: fsdd}
    split: given
    models:
      minerva2: {kind: minerva2, power: 29}
      hmm: {kind: hmm, states: 3, mixtures: 8}
      temporal: {kind: temporal}

  fsdd_new_speakers:
    corpus: *fsdd
    features: {normalize: speaker}
    split: {by: speaker}
    models:
      minerva2: {kind: minerva2}
      hmm: {kind: hmm, states: 8, mixtures: [1, 4]}
      temporal: {kind: temporal}
