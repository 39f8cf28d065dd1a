# The temporal model against HMMs. It expects AN4's letters and FSDD in corpora/.
_an4: &an4
  corpus: {format: manifest, path: corpora/an4/letters.csv}
  features: {normalize: speaker}
  split: {by: fold}
_fsdd: &fsdd
  corpus: {format: fsdd, path: corpora/fsdd}
  features: {normalize: speaker}
  split: {by: speaker}
_contest: &contest
  temporal: {kind: temporal}
  minerva2: {kind: minerva2}
  hmm: {kind: hmm, states: [3, 6, 8], mixtures: [1, 4, 8, 16]}
  # The HMM with all of the temporal model's front end.
  hmm_plus: {kind: hmm, states: [6, 8], mixtures: [1, 4, 8], project: true, margins: true, adapt: true}
  htm: {kind: htm}

experiments:
  an4_contest: {<<: *an4, models: *contest}
  fsdd_contest: {<<: *fsdd, models: *contest}
  fsdd_given:
    <<: *fsdd
    split: given
    models: {temporal: {kind: temporal}, hmm: {kind: hmm, states: 8, mixtures: 4}, htm: {kind: htm}}
