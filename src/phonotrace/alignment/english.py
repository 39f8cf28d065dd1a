"""The English acoustic model in pocketsphinx's wheel, read from its files and run on our core.

It has tied triphone states. All states of a phone share its 128 Gaussians in each of three
streams (cepstra, deltas, double deltas), and differ in their weights.
"""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from phonotrace.alignment.background import near_speech
from phonotrace.alignment.dictionary import english_folder
from phonotrace.alignment.lexicon import CATCH_ALL, PAUSE, as_english
from phonotrace.alignment.network import CATCH_ALL_UNIT, STATES
from phonotrace.features.frontend import FrontEnd
from phonotrace.models.hmm.mixtures import Expanded, Mixtures
from phonotrace.numerics import ragged

_STREAMS, _CEPSTRA, _GAUSSIANS = 3, 13, 128
_VARIANCE_FLOOR = 1e-4
# A weight is stored as a byte: minus its logarithm, in this unit.
_WEIGHT_UNIT = 1024 * np.log(1.0001)
_ORIGIN = np.zeros(_CEPSTRA, np.float32)
# The cepstral mean covers this many frames each way, so that it follows a speaker who moves.
_MEAN_REACH = 1500
# A short turn's mean says more about its words than its channel, so the speaker's mean is added.
_PRIOR_FRAMES = 100


@dataclass(kw_only=True, eq=False)
class _SphinxFrontEnd(FrontEnd):
    @cached_property
    def filter_bank(self) -> np.ndarray:
        mels = np.linspace(np.log1p(130 / 700), np.log1p(6800 / 700), self.filters + 2)
        edges = np.round(700 * np.expm1(mels) * 512 / self.rate)
        shapes = [
            np.interp(np.arange(257), edges[i : i + 3], [0, 1, 0]) for i in range(self.filters)
        ]
        return np.array(shapes, np.float32)


@dataclass(frozen=True)
class _Files:
    phones: dict[str, int]
    triphones: np.ndarray  # (place, phone, left, right, state): a unit
    owners: np.ndarray  # each unit's phone
    stays: np.ndarray  # for each unit
    codebooks: list[Mixtures]  # for each stream, with a state a phone
    weights: np.ndarray  # (stream, unit, Gaussian)


@dataclass
class EnglishModel:
    front_end = _SphinxFrontEnd(sample_rate=16_000, window=0.025625, filters=25, deltas=0)

    @property
    def rivals(self) -> np.ndarray:
        """The states of the phones without context."""
        return np.arange(len(_files().phones) * STATES)

    def prepare(self, cepstra: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """One speaker's cepstra less their mean, with deltas as the model was trained on them."""
        speech = near_speech(self.front_end, cepstra, lengths)
        at = cepstra[ragged.neighbours(lengths, np.arange(-3, 4)).T]
        deltas = at[5] - at[1]
        double_deltas = at[6] - at[2] - at[4] + at[0]
        centred = cepstra - _local_means(cepstra, lengths, speech)
        return np.hstack([centred, deltas, double_deltas], dtype=np.float32)

    def units(self, left: str, phone: str, right: str, place: int) -> list[int]:
        return _units(left, phone, right, place)

    def stays(self, units: np.ndarray) -> np.ndarray:
        return _files().stays[units]

    def scores(self, frames: np.ndarray, units: np.ndarray) -> np.ndarray:
        """Log likelihoods (frame, unit)."""
        files = _files()
        streams = [Expanded.of(each, _ORIGIN) for each in np.hsplit(frames, _STREAMS)]
        scores = np.empty((len(units), len(frames)), np.float32)
        for phone, own in enumerate(ragged.members(files.owners[units], len(files.phones))):
            weights = files.weights[:, units[own]]
            total, product = 0.0, 1.0
            for stream, terms in enumerate(streams):
                level, shares = _codebook(stream, phone).evaluate(terms)
                total = total + level[:, 0]
                product = product * (weights[stream] @ shares[0])
            scores[own] = np.log(product)[:, : len(frames)] + total
        return scores.T


def _local_means(cepstra: np.ndarray, lengths: np.ndarray, speech: np.ndarray) -> np.ndarray:
    """For each frame, the mean of the `speech` frames around it in its utterance."""
    speaker_mean = cepstra[speech].mean(axis=0)
    means = []
    for own, near in zip(
        ragged.split(cepstra, lengths), ragged.split(speech, lengths), strict=True
    ):
        # Each recording may have its own gain, so the level is not shared between utterances.
        prior = np.r_[own[near, 0].mean(), speaker_mean[1:]]
        totals = np.cumsum(np.column_stack([own, np.ones(len(own))]) * near[:, None], axis=0)
        totals = np.pad(totals, ((1, 0), (0, 0)))
        frames = np.arange(len(own))
        around = (
            totals[np.minimum(frames + _MEAN_REACH, len(own))]
            - totals[np.maximum(frames - _MEAN_REACH, 0)]
        )
        means.append((around[:, :-1] + _PRIOR_FRAMES * prior) / (around[:, -1:] + _PRIOR_FRAMES))
    return np.concatenate(means)


@lru_cache(100_000)
def _units(left: str, phone: str, right: str, place: int) -> list[int]:
    if as_english(phone) == CATCH_ALL:
        return [CATCH_ALL_UNIT] * STATES
    files = _files()
    numbers = [
        files.phones.get(as_english(each), files.phones[PAUSE]) for each in (phone, left, right)
    ]
    units: list[int] = files.triphones[place, numbers[0], numbers[1], numbers[2]].tolist()
    return units


@cache
def _codebook(stream: int, phone: int) -> Mixtures:
    return _files().codebooks[stream].select(slice(phone, phone + 1))


@cache
def _files() -> _Files:
    folder = english_folder() / "en-us"
    names, triphones, owners, states = _definitions((folder / "mdef").read_bytes())

    def numbers(name: str, shape: tuple[int, ...]) -> np.ndarray:
        # Each file ends with its values and a checksum.
        return np.frombuffer(
            (folder / name).read_bytes()[-4 * np.prod(shape) - 4 : -4], "<f4"
        ).reshape(shape)

    shape = len(names), _STREAMS, _GAUSSIANS, _CEPSTRA
    means, variances = (
        numbers("means", shape),
        np.maximum(numbers("variances", shape), _VARIANCE_FLOOR),
    )
    equal = np.full((len(names), _GAUSSIANS), 1 / _GAUSSIANS)
    counts = numbers("transition_matrices", (len(names), STATES, STATES + 1))
    stays = counts[:, range(STATES), range(STATES)] / counts.sum(axis=2)
    stored = np.frombuffer(
        (folder / "sendump").read_bytes()[-_STREAMS * _GAUSSIANS * len(owners) :], np.uint8
    )
    # The codebooks are evaluated with equal weights, which the last factor undoes.
    weights = np.exp(-_WEIGHT_UNIT * np.minimum(np.arange(256), 159)) * _GAUSSIANS
    return _Files(
        {PAUSE if name == "SIL" else name: number for number, name in enumerate(names)},
        triphones,
        owners,
        stays[owners, states].astype(float),
        [
            Mixtures(equal, means[:, s].astype(float), variances[:, s].astype(float), _ORIGIN)
            for s in range(_STREAMS)
        ],
        np.ascontiguousarray(
            weights.astype(np.float32)[stored].reshape(_STREAMS, _GAUSSIANS, -1).swapaxes(1, 2)
        ),
    )


def _definitions(data: bytes) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray]:
    """Phone names, the table of triphones, and each unit's phone and state."""
    at = 12 + int.from_bytes(data[8:12], "little")
    plain, count, _, _, units, _, sequences, _, nodes, _ = np.frombuffer(
        data, "<i4", 10, at
    ).tolist()
    names = data[at + 40 : at + 4096].split(b"\0")[:plain]
    at += 40 + sum(len(name) + 1 for name in names)
    at += -at % 4 + 8 * nodes
    record = np.dtype([("sequence", "<i4"), ("transitions", "<i4"), ("context", "u1", 4)])
    phones = np.frombuffer(data, record, count, at)
    table = np.frombuffer(data, "<i2", sequences * STATES, at + phones.nbytes + 4).reshape(
        -1, STATES
    )
    own_units = table[phones["sequence"]]
    place, phone, left, right = phones["context"][plain:].T
    # A triphone that was never seen in this place is taken from another, or else has no context.
    triphones = np.empty((4, plain, plain, plain, STATES), np.int16)
    triphones[:] = own_units[:plain, None, None]
    triphones[:, phone, left, right] = own_units[plain:]
    triphones[place, phone, left, right] = own_units[plain:]
    owners, states = np.zeros((2, units), int)
    owners[own_units], states[own_units] = np.r_[:plain, phone][:, None], np.arange(STATES)
    return [name.decode() for name in names], triphones, owners, states
