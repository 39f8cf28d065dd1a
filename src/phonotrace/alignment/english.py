"""The English acoustic model in pocketsphinx's wheel, read from its files and run on our core.

It has tied triphone states. All states of a phone share its 128 Gaussians in each of three
streams (cepstra, deltas, double deltas), and differ in their weights.
"""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from phonotrace.alignment.lexicon import CATCH_ALL, PAUSE, as_english, english_folder
from phonotrace.alignment.network import STATES
from phonotrace.features.frontend import FrontEnd
from phonotrace.models.hmm.mixtures import Expanded, Mixtures
from phonotrace.numerics import ragged

_STREAMS, _CEPSTRA, _GAUSSIANS = 3, 13, 128
_VARIANCE_FLOOR = 1e-4
# A weight is stored as a byte: minus its logarithm, in this unit.
_WEIGHT_UNIT = 1024 * np.log(1.0001)
_FRAMES_A_BLOCK = 512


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
    weights: np.ndarray  # (stream, unit, Gaussian), as stored


@dataclass
class EnglishModel:
    front_end = _SphinxFrontEnd(sample_rate=16_000, window=0.025625, filters=25, deltas=0)

    def prepare(self, cepstra: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        means = ragged.sums(cepstra, lengths) / lengths[:, None]
        cepstra = cepstra - means.astype(np.float32).repeat(lengths, axis=0)
        at = cepstra[ragged.neighbours(lengths, np.arange(-3, 4)).T]
        return np.hstack([cepstra, at[5] - at[1], at[6] - at[2] - at[4] + at[0]])

    def units(self, left: str, phone: str, right: str, place: int) -> list[int]:
        return _units(left, phone, right, place)

    def stays(self, units: np.ndarray) -> np.ndarray:
        return np.where(units < 0, 0.8, _files().stays[units])

    def scores(self, frames: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Log likelihoods (frame, unit), and the best that any phone gives each frame."""
        files = _files()
        plain = np.arange(len(files.phones) * STATES)
        wanted = np.r_[np.maximum(units, 0), plain]
        owners = files.owners[wanted]
        groups = ragged.members(owners, len(files.phones))
        weights = [_weight_table()[files.weights[:, wanted[own]]] for own in groups]
        scores = np.empty((len(wanted), len(frames)), np.float32)
        for start in range(0, len(frames), _FRAMES_A_BLOCK):
            block = frames[start : start + _FRAMES_A_BLOCK]
            streams = [
                Expanded.of(each, files.codebooks[0].origin) for each in np.hsplit(block, _STREAMS)
            ]
            for phone, own in enumerate(groups):
                total, product = 0.0, 1.0
                for stream, terms in enumerate(streams):
                    level, shares = _codebook(stream, phone).evaluate(terms)
                    total, product = (
                        total + level[:, 0],
                        product * (weights[phone][stream] @ shares[0]),
                    )
                scores[own, start : start + len(block)] = np.log(product)[:, : len(block)] + total
        return scores[: len(units)].T, scores[len(units) :].max(axis=0)


@lru_cache(100_000)
def _units(left: str, phone: str, right: str, place: int) -> list[int]:
    if as_english(phone) == CATCH_ALL:
        return [-1] * STATES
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
def _weight_table() -> np.ndarray:
    # The codebooks are evaluated with equal weights, which this undoes.
    return (np.exp(-_WEIGHT_UNIT * np.minimum(np.arange(256), 159)) * _GAUSSIANS).astype(np.float32)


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
    equal, origin = (
        np.full((len(names), _GAUSSIANS), 1 / _GAUSSIANS),
        np.zeros(_CEPSTRA, np.float32),
    )
    counts = numbers("transition_matrices", (len(names), STATES, STATES + 1))
    stays = counts[:, range(STATES), range(STATES)] / counts.sum(axis=2)
    stored = np.frombuffer(
        (folder / "sendump").read_bytes()[-_STREAMS * _GAUSSIANS * len(owners) :], np.uint8
    )
    return _Files(
        {PAUSE if name == "SIL" else name: number for number, name in enumerate(names)},
        triphones,
        owners,
        stays[owners, states].astype(float),
        [
            Mixtures(equal, means[:, s].astype(float), variances[:, s].astype(float), origin)
            for s in range(_STREAMS)
        ],
        np.ascontiguousarray(stored.reshape(_STREAMS, _GAUSSIANS, -1).swapaxes(1, 2)),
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
