"""A model together with its front end: audio files in; words, sentences or phonetic events out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from phonotrace import listening
from phonotrace.errors import InputError
from phonotrace.evaluation import events
from phonotrace.features.conditioning import Conditioning
from phonotrace.features.frontend import FrontEnd
from phonotrace.features.view import View
from phonotrace.numerics import ragged

Row = dict[str, Any]
_FILES_A_BATCH = 2000


@dataclass(frozen=True)
class Episodes:
    """Where each sequence in an episodic model's memory came from."""

    utterance: np.ndarray
    label: np.ndarray
    speaker: np.ndarray
    path: np.ndarray  # within its corpus
    start: np.ndarray  # seconds into the recording, of its first frame's beginning

    dimensions: ClassVar = dict.fromkeys(
        ("utterance", "label", "speaker", "path", "start"), ("episode",)
    )


@dataclass
class Recognizer:
    """What a run trains, and `phonotrace export` writes. `phonotrace.load` reads one."""

    front_end: FrontEnd | None
    view: View
    model: Any
    episodes: Episodes | None = None
    decoder: Any = None  # for continuous speech
    thresholds: np.ndarray | None = None  # for phone classes

    @property
    def hears_words(self) -> bool:
        """Whether it gives one word for each file, and not sentences or events."""
        return self.decoder is None and self.thresholds is None

    def frames(
        self, paths: Sequence[Path | str], *, speakers: Any = None, channel: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The files' frames as the model sees them, and their lengths."""
        frames, conditioning = self._viewed(paths, speakers, channel)
        return frames, conditioning.lengths

    def _viewed(
        self, paths: Sequence[Path | str], speakers: Any, channel: int | None
    ) -> tuple[np.ndarray, Conditioning]:
        if self.front_end is None:
            raise InputError(
                "this model was trained on a table of features, so it cannot hear audio"
            )
        if "audio" not in self.view.streams:
            raise InputError(
                "this model was trained on articulators alone, so it cannot hear audio"
            )
        audio, lengths = listening.frames_of(self.front_end, listening.inspected(paths, channel))
        conditioning = Conditioning.of(self.front_end, self.view, audio, lengths)
        audio = conditioning.apply("audio", audio)
        absent = np.full((len(audio), len(self.view.mean_) - audio.shape[1]), np.nan, np.float32)
        frames = np.hstack([audio, absent] if self.view.streams[0] == "audio" else [absent, audio])
        statistics = self.view.statistics(conditioning.moments(frames), speakers)
        return self.view.apply(frames, conditioning.lengths, *statistics), conditioning

    def recognize(
        self, *paths: Path | str, one_speaker: bool = False, channel: int | None = None
    ) -> list[Row]:
        """Rows of `path`, `label` and `confidence`: one a file, or with times one a word or event.

        With `one_speaker`, the files are normalised and adapted to together.
        """
        results: list[list[Row]] = [[] for _ in paths]
        # Batches are dealt in turn, so that each has a fair share of a list that is sorted by word.
        batches = math.ceil(len(paths) / _FILES_A_BATCH)
        for first in range(batches):
            some = paths[first::batches]
            speakers = np.zeros(len(some), int) if one_speaker else None
            frames, conditioning = self._viewed(some, speakers, channel)
            lengths, skipped = conditioning.lengths, conditioning.skipped
            results[first::batches] = self.results(frames, lengths, speakers, skipped=skipped)
        pairs = zip(paths, results, strict=True)
        return [{"path": str(path)} | row for path, own in pairs for row in own]

    def results(
        self, frames: np.ndarray, lengths: np.ndarray, speakers: Any = None, *, skipped: Any = 0
    ) -> list[list[Row]]:
        """The rows of `recognize` for sequences of viewed frames, each `skipped` into its file."""
        if self.decoder:
            from phonotrace.alignment.continuous import scores_of

            heard = (
                self.decoder.decode(each)[0]
                for each in scores_of(self.model, self.decoder, frames, lengths, speakers)
            )
            origins = np.broadcast_to(skipped, len(lengths)).tolist()
            return [
                [self._timed(word, origin + a, origin + b, sure) for word, a, b, sure in words]
                for words, origin in zip(heard, origins, strict=True)
            ]
        if self.thresholds is not None:
            return [
                self.events(np.exp(each))
                for each in ragged.split(self.model.frame_scores(frames, lengths), lengths)
            ]
        decided = self.model.decide(frames, lengths, speakers=speakers)
        labels = np.where(decided.rejected, "", decided.winners).tolist()
        return [
            [{"label": label, "confidence": confidence}]
            for label, confidence in zip(labels, decided.confidence.round(4).tolist(), strict=True)
        ]

    def events(self, posteriors: np.ndarray) -> list[Row]:
        assert self.thresholds is not None
        found = events.in_order(posteriors, self.thresholds)
        return [
            self._timed(str(self.model.classes_[label]), first, last, sure)
            for label, first, last, sure in found
        ]

    def explain(
        self, path: Path | str, *, episodes: int = 3, channel: int | None = None
    ) -> list[Row]:
        """Stretch by stretch, the episodes that drove the decision, with times and shares."""
        frames, conditioning = self._viewed([path], None, channel)
        return self.explain_frames(frames, skipped=int(conditioning.skipped[0]), episodes=episodes)

    def explain_frames(self, frames: np.ndarray, *, skipped: int = 0, **options: Any) -> list[Row]:
        """`explain` for viewed frames, which begin `skipped` frames into their token."""
        if self.episodes is None:
            raise InputError("only `minerva2` and `temporal` models of words keep their episodes")
        stored, hop = self.episodes, self._hop
        return [
            {
                "start": round((skipped + stretch.first) * hop, 4),
                "end": round((skipped + stretch.last) * hop, 4),
                "share": round(share, 4),
                **{
                    name: str(getattr(stored, name)[episode])
                    for name in ("label", "speaker", "utterance", "path")
                },
                "time": round(float(stored.start[episode]) + (frame + 0.5) * hop, 4),
            }
            for stretch in self.model.explain(frames, **options)
            for episode, frame, share in stretch.sources
        ]

    @property
    def _hop(self) -> float:
        return self.front_end.hop if self.front_end else 0.0

    def _timed(self, label: str, first: int, last: int, confidence: float) -> Row:
        return {
            "label": label,
            "start": round(first * self._hop, 4),
            "end": round(last * self._hop, 4),
            "confidence": round(confidence, 4),
        }
