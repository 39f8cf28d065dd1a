"""FSDD's given split as a competent plain script would do it: librosa, numpy and hmmlearn."""

import numpy as np
import soundfile
from hmmlearn.hmm import GMMHMM
from kernels import librosa_mfcc, numpy_echo
from timing import CORPORA

paths = sorted((CORPORA / "fsdd").rglob("*.wav"))
frames = [librosa_mfcc(*soundfile.read(path, dtype="float32")) for path in paths]
digits = np.array([int(path.name[0]) for path in paths])
tested = np.array([int(path.stem.rpartition("_")[2]) < 5 for path in paths])
train, test = np.flatnonzero(~tested), np.flatnonzero(tested)

traces = np.concatenate([frames[i] for i in train])
one_hot = np.eye(10, dtype=np.float32)[digits[train].repeat([len(frames[i]) for i in train])]
episodic = [numpy_echo(frames[i], traces, one_hot).sum(axis=0).argmax() for i in test]

models = []
for digit in range(10):
    own = [frames[i] for i in train if digits[i] == digit]
    model = GMMHMM(
        3,
        8,
        n_iter=20,
        tol=-np.inf,
        init_params="mcw",
        random_state=0,
        covars_weight=1e-2,
        covars_prior=-1.0,
    )
    model.startprob_, model.transmat_ = [1, 0, 0], [[0.8, 0.2, 0], [0, 0.8, 0.2], [0, 0, 1]]
    models.append(model.fit(np.concatenate(own), [len(each) for each in own]))
markov = [np.argmax([model.score(frames[i]) for model in models]) for i in test]

with open("plain.txt", "w") as file:  # noqa: PTH123
    print(np.sum(episodic != digits[test]), np.sum(markov != digits[test]), file=file)
