"""Events found, false events and frame accuracy for `task: phone_classes`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from phonotrace.corpora.utterance import Span, Utterance
from phonotrace.evaluation import events
from phonotrace.evaluation.outcomes import Outcome, Row
from phonotrace.numerics import ragged
from phonotrace.sheets import write_csv
from phonotrace.stages import results
from phonotrace.stages.textgrids import write_textgrids
from phonotrace.stages.work import Work


@dataclass
class Detected:
    """One model's posteriors on one corpus."""

    entry: results.Entry
    swept: Row
    trials: np.ndarray

    def __post_init__(self) -> None:
        read, every = self.entry.read, self.entry.read("n_frames")
        self._rows, self.lengths = ragged.rows_of(every, self.trials), every[self.trials]
        self.names: list[str] = self.entry.stores[0]["class"].tolist()
        self.hop: float = self.entry.stores[0].attributes["hop"]
        self.truth, self.thresholds = read("reference")[self._rows], read("thresholds")[self.trials]
        self.known = self.truth >= 0

    @property
    def posteriors(self) -> np.ndarray:
        return self.entry.read("posteriors")[self._rows]

    @cached_property
    def best(self) -> np.ndarray:
        return self.posteriors.argmax(axis=1)

    @cached_property
    def outcome(self) -> Outcome:
        def spelt(labels: np.ndarray) -> list[str]:
            return [
                " ".join(self.names[c] for c in own[ragged.runs(own)[0]] if c >= 0)
                for own in ragged.split(labels, self.lengths)
            ]

        rows = self.detection_rows(None)
        found, segments, false = (
            sum(row[name] for row in rows) for name in ("found", "segments", "false")
        )
        return self.entry.outcome(
            self.swept, self.trials, labels=spelt(self.truth), predicted=spelt(self.best),
            confidence=ragged.sums(self.posteriors.max(axis=1), self.lengths) / self.lengths,
            trials=ragged.sums(self.known, self.lengths).astype(int),
            errors=ragged.sums(self.known & (self.best != self.truth), self.lengths).astype(int),
            extras={
                "found": found / max(segments, 1),
                "false_per_second": false / self._seconds,
                "false_per_other_segment": false / max(segments * (len(rows) - 1), 1),
                "frame_accuracy": float(np.sum(self.best == self.truth) / max(self.known.sum(), 1)),
            },
        )  # fmt: skip

    def detection_rows(self, threshold: float | None) -> list[Row]:
        """A row a class that occurs. Unset, each fold's own thresholds apply."""
        margins = self.posteriors - (
            self.thresholds.repeat(self.lengths, axis=0) if threshold is None else threshold
        )
        counts = [
            events.count(own, self.truth == label, self.known, self.lengths, 0)
            for label, own in enumerate(margins.T)
        ]
        total = sum(each.segments for each in counts)
        return [
            {
                "class": name,
                "threshold": round(float(chosen.mean()), 4) if threshold is None else threshold,
            }
            | each._asdict()
            | {
                "found_rate": each.found / max(each.segments, 1),
                "false_per_second": each.false / self._seconds,
                "false_per_other_segment": each.false / max(total - each.segments, 1),
            }
            for name, each, chosen in zip(self.names, counts, self.thresholds.T, strict=True)
            if each.segments or each.false
        ]

    def confusions(self) -> Iterator[Row]:
        pairs, counts = np.unique(
            self.truth[self.known].astype(int) * len(self.names) + self.best[self.known],
            return_counts=True,
        )
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            yield {
                "label": self.names[pair // len(self.names)],
                "predicted": self.names[pair % len(self.names)],
                "count": count,
            }

    def timed(self) -> Iterator[tuple[Utterance, list[Span], list[tuple[Span, float]]]]:
        """Each utterance with its best class over time, and its events with their confidences."""
        onsets = self.entry.read("time")[self._rows][ragged.starts_of(self.lengths)] - self.hop / 2
        for utterance, own, thresholds, onset in zip(
            self.outcome.utterances,
            ragged.split(self.posteriors, self.lengths),
            self.thresholds,
            onsets.tolist(),
            strict=True,
        ):

            def span(label: int, first: int, last: int, onset: float = onset) -> Span:
                return Span(
                    round(onset + first * self.hop, 4),
                    round(onset + last * self.hop, 4),
                    self.names[label],
                )

            best = own.argmax(axis=1)
            runs = [
                span(best[first], first, last)
                for first, last in np.transpose(ragged.runs(best)).tolist()
            ]
            yield (
                utterance,
                runs,
                [
                    (span(*event[:3]), round(event[3], 4))
                    for event in events.in_order(own, thresholds)
                ],
            )

    @property
    def _seconds(self) -> float:
        return max(int(self.known.sum()), 1) * self.hop


def run(work: Work) -> None:
    entries = results.entries(work)
    tested = [Detected(entry, *each) for entry in entries for each in entry.test_sets()]
    results.write_results(work, [each.outcome for each in tested])
    tables = {
        "detection.csv": lambda each: each.detection_rows(None),
        "det.csv": lambda each: (
            row for threshold in events.THRESHOLDS for row in each.detection_rows(threshold)
        ),
        "confusions.csv": Detected.confusions,
    }
    for name, rows in tables.items():
        write_csv(
            work.output / name, (each.outcome.key | row for each in tested for row in rows(each))
        )
    header = ["model", "params", "utterance"]
    write_csv(
        work.output / "events.csv",
        (row for each in tested for row in _events(each)),
        [*header, "class", "start", "end", "confidence"],
    )
    write_csv(
        work.output / "transitions.csv",
        (row for each in tested for row in _transitions(each)),
        [*header, "time", "from", "to"],
    )
    for each in results.best_of_each_model([one.outcome for one in tested]):
        own = next(one for one in tested if one.outcome is each)
        tiers = (
            (
                utterance,
                {"classes": runs}
                | {
                    f"{name} events": [span for span, _ in found if span.label == name]
                    for name in own.names
                },
            )
            for utterance, runs, found in own.timed()
        )
        write_textgrids(
            results.textgrid_folder(work, each),
            tiers,
        )


def _events(detected: Detected) -> Iterator[Row]:
    for utterance, _, found in detected.timed():
        for (start, end, name), confidence in found:
            yield detected.outcome.key | {
                "utterance": utterance.id,
                "class": name,
                "start": start,
                "end": end,
                "confidence": confidence,
            }


def _transitions(detected: Detected) -> Iterator[Row]:
    for utterance, runs, _ in detected.timed():
        for before, after in pairwise(runs):
            yield detected.outcome.key | {
                "utterance": utterance.id,
                "time": after.start,
                "from": before.label,
                "to": after.label,
            }
