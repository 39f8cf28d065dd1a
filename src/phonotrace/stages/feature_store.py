"""Writing features.zarr."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from phonotrace import store
from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError
from phonotrace.features.moments import token_moments
from phonotrace.plan.digests import Digests
from phonotrace.plan.jobs import CACHE


class FeatureWriter:
    def __init__(
        self,
        writer: store.Writer,
        utterances: list[Utterance],
        firsts: np.ndarray,
        lengths: np.ndarray,
    ) -> None:
        self._writer, self._ends = writer, np.cumsum(lengths)
        for name, field in (("utterance", "id"), ("speaker", "speaker"), ("label", "label")):
            writer.put(name, ["utterance"], [getattr(each, field) for each in utterances])
        writer.put("n_frames", ["utterance"], lengths, sample_dimension="frame")
        writer.put("first_frame", ["utterance"], firsts)

    def stream(
        self, name: str, axis: str, columns: list[str], pieces: Iterable[np.ndarray]
    ) -> None:
        """Write a stream's frames as they come, and each utterance's moments for normalising."""
        moments, written = np.zeros((len(self._ends), 3, len(columns))), 0
        for frames in pieces:
            self._writer.append(name, ["frame", axis], frames, int(self._ends[-1]))
            owners = np.searchsorted(self._ends, np.arange(written, written + len(frames)), "right")
            present, counts = np.unique(owners, return_counts=True)
            moments[present] += token_moments(frames, counts)
            written += len(frames)
        self._writer.put(axis, [axis], columns)
        self._writer.put(f"{axis}_moments", ["utterance", "moment", axis], moments)


def require_unchanged(root: Path, files: dict[str, str]) -> None:
    """Refuse to cache a result from files that are no longer the ones that its key names."""
    digests = Digests(CACHE, root)
    if changed := next((path for path, digest in files.items() if digests.of(path) != digest), ""):
        raise InputError(f"{root / changed} changed during the run; run the same command again")
