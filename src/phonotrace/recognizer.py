"""A model together with its front end: audio files in; words, sentences or phonetic events out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from phonotrace import listening
from phonotrace.errors import InputError
from phonotrace.evaluation import events
from phonotrace.features.conditioning import Conditioning
from phonotrace.features.frontend import FrontEnd
from phonotrace.features.view import View
from phonotrace.numerics import ragged

Row = dict[str, str | float]
Paths = Sequence[Path | str]
_FILES_PER_BATCH = 2000


@dataclass(frozen=True)
class Episodes:
    """Where each sequence in an episodic model's memory came from.

    Attributes
    ----------
    utterance, label, speaker : ndarray of str, shape (episode,)
        The token's id, its word and who said it.
    path : ndarray of str, shape (episode,)
        Its recording, relative to the corpus.
    start : ndarray of float, shape (episode,)
        Where its first frame begins, in seconds into the recording.
    """

    utterance: np.ndarray
    label: np.ndarray
    speaker: np.ndarray
    path: np.ndarray
    start: np.ndarray

    dimensions: ClassVar = dict.fromkeys(
        ("utterance", "label", "speaker", "path", "start"), ("episode",)
    )


@dataclass
class Recognizer:
    """A trained model with its front end, which recognises audio files.

    A run trains one for each fold, `phonotrace export` writes one, and `phonotrace.load` reads it.

    Attributes
    ----------
    front_end : FrontEnd or None
        Turns audio into frames. It is None for a model that was trained on a table of features.
    view : View
        Trims, normalises and stacks the frames as in training.
    model : estimator
        The fitted model, such as a `TemporalEcho` or a `WordHMM`.
    episodes : Episodes or None
        Where the stored tokens came from, for a `minerva2` or `temporal` model of words.
    decoder : Decoder or None
        The lexicon and grammar, for continuous speech.
    thresholds : ndarray of shape (class,) or None
        The posterior at which each class is detected, for phone classes.

    Examples
    --------
    >>> recognizer = phonotrace.load("words.zarr")  # doctest: +SKIP
    >>> rows = recognizer.recognize("one.wav", "two.wav")  # doctest: +SKIP
    """

    front_end: FrontEnd | None
    view: View
    model: Any  # an Estimator, with the further methods that its task needs
    episodes: Episodes | None = None
    decoder: Any = None
    thresholds: np.ndarray | None = None

    @property
    def hears_words(self) -> bool:
        """Whether it gives one word for each file, and not sentences or events."""
        return self.decoder is None and self.thresholds is None

    def frames(
        self, paths: Paths, *, speakers: ArrayLike | None = None, channel: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Compute the frames of audio files, as the model sees them.

        Parameters
        ----------
        paths : sequence of path-like
            The audio files. They are resampled to the model's rate.
        speakers : array-like of shape (file,), optional
            Who speaks in each file. With ``normalize: speaker``, a speaker's files are normalised
            together. By default, each file is normalised alone.
        channel : int, optional
            The channel to use, counted from 1.

        Returns
        -------
        frames : ndarray of shape (frame, feature)
            All the files' frames, stacked, without any padding that the model trims. Any
            articulator columns are NaN.
        lengths : ndarray of int, shape (file,)
            The number of frames of each file.
        """
        frames, conditioning = self._viewed(paths, speakers, channel)
        return frames, conditioning.lengths

    def _viewed(
        self, paths: Paths, speakers: ArrayLike | None, channel: int | None
    ) -> tuple[np.ndarray, Conditioning]:
        if self.front_end is None:
            raise InputError("this model was trained on a table of features and cannot hear audio")
        if "audio" not in self.view.streams:
            raise InputError("this model was trained on articulators alone and cannot hear audio")
        audio, lengths = listening.frames_of(self.front_end, listening.inspected(paths, channel))
        conditioning = Conditioning.of(self.front_end, self.view, audio, lengths)
        audio = conditioning.apply("audio", audio)
        absent = np.full((len(audio), len(self.view.mean_) - audio.shape[1]), np.nan, np.float32)
        frames = np.hstack([audio, absent] if self.view.streams[0] == "audio" else [absent, audio])
        names = None if speakers is None else np.asarray(speakers)
        statistics = self.view.statistics(conditioning.moments(frames), names)
        return self.view.apply(frames, conditioning.lengths, *statistics), conditioning

    def recognize(
        self, *paths: Path | str, one_speaker: bool = False, channel: int | None = None
    ) -> list[Row]:
        """Recognise the word, the sentence or the phonetic events in each audio file.

        Parameters
        ----------
        *paths : path-like
            The audio files. They are resampled to the model's rate.
        one_speaker : bool
            Whether one person speaks in all the files. They are then normalised together, and a
            model that adapts does so to all of them.
        channel : int, optional
            The channel to use, counted from 1.

        Returns
        -------
        list of dict
            Rows of `path`, `label` and `confidence` (0 to 1), in the order of the files. A model
            of words gives one row per file, whose label is empty if the answer was rejected.
            Other models give one row per word, phone or event, with its `start` and `end` in
            seconds into the file.

        Raises
        ------
        InputError
            If a file cannot be read, or the model was not trained on audio.
        """
        results: list[list[Row]] = [[] for _ in paths]
        # Batches are dealt in turn, so that each has a fair share of a list that is sorted by word.
        batches = math.ceil(len(paths) / _FILES_PER_BATCH)
        for first in range(batches):
            some = paths[first::batches]
            speakers = np.zeros(len(some), int) if one_speaker else None
            frames, conditioning = self._viewed(some, speakers, channel)
            results[first::batches] = self._rows(frames, conditioning, speakers)
        pairs = zip(paths, results, strict=True)
        return [{"path": str(path)} | row for path, own in pairs for row in own]

    def _rows(
        self, frames: np.ndarray, conditioning: Conditioning, speakers: ArrayLike | None
    ) -> list[list[Row]]:
        """The rows of `recognize` for each file, from its viewed frames."""
        lengths = conditioning.lengths
        if self.decoder:
            from phonotrace.alignment.continuous import scores_of

            heard = (
                self.decoder.decode(each)[0]
                for each in scores_of(self.model, self.decoder, frames, lengths, speakers)
            )
            return [
                [self._timed(word, origin + a, origin + b, sure) for word, a, b, sure in words]
                for words, origin in zip(heard, conditioning.skipped.tolist(), strict=True)
            ]
        if self.thresholds is not None:
            posteriors = np.exp(self.model.frame_scores(frames, lengths))
            return [self._events(each) for each in ragged.split(posteriors, lengths)]
        decided = self.model.decide(frames, lengths, speakers=speakers)
        labels = np.where(decided.rejected, "", decided.winners).tolist()
        return [
            [{"label": label, "confidence": confidence}]
            for label, confidence in zip(labels, decided.confidence.round(4).tolist(), strict=True)
        ]

    def _events(self, posteriors: np.ndarray) -> list[Row]:
        assert self.thresholds is not None
        found = events.in_order(posteriors, self.thresholds)
        return [
            self._timed(str(self.model.classes_[label]), first, last, sure)
            for label, first, last, sure in found
        ]

    def explain(
        self, path: Path | str, *, episodes: int = 3, channel: int | None = None
    ) -> list[Row]:
        """List the stored episodes that drove the decision on a word, stretch by stretch.

        Parameters
        ----------
        path : path-like
            An audio file that holds one word.
        episodes : int
            The most episodes to list for each stretch.
        channel : int, optional
            The channel to use, counted from 1.

        Returns
        -------
        list of dict
            One row per stretch and episode. `start` and `end` bound the stretch, in seconds into
            the file. `share` is the episode's share of the echo there, from 0 to 1. `label`,
            `speaker`, `utterance` and `path` name the episode, and `time` is the middle of its
            most active frame, in seconds into its own recording.

        Raises
        ------
        InputError
            If the model is not a `minerva2` or `temporal` model of words.
        """
        frames, conditioning = self._viewed([path], None, channel)
        return self.explain_frames(frames, skipped=int(conditioning.skipped[0]), episodes=episodes)

    def explain_frames(self, frames: np.ndarray, *, skipped: int = 0, **options: Any) -> list[Row]:
        """Explain the decision on one word from its frames.

        Parameters
        ----------
        frames : ndarray of shape (frame, feature)
            The word's frames, as the method `frames` gives them.
        skipped : int
            The number of frames that were trimmed before the first. They count in the times.
        **options
            Keywords for the model's own `explain`, such as `episodes`.

        Returns
        -------
        list of dict
            The rows that `explain` gives.
        """
        if self.episodes is None:
            raise InputError("only `minerva2` and `temporal` models of words keep their episodes")
        stored = self.episodes
        hop = self._hop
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
