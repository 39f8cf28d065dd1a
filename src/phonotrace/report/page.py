"""What the page shows, and its rendering. Every text is escaped."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from phonotrace.report.figures import COLOURS

_MOST_POINTS = 400


@dataclass
class Table:
    title: str
    header: Sequence[str]
    rows: list[list[Any]]
    note: str = ""
    folded: bool = False


@dataclass
class Example:
    """One utterance. Times are seconds from its start."""

    title: str
    subtitle: str
    seconds: float
    spectrogram: str = ""
    top_hertz: int = 0
    sound: str = ""
    # Each tier's intervals: start, end, label and confidence.
    tiers: dict[str, list[tuple[float, float, str, float]]] = field(default_factory=dict)
    curves_title: str = ""
    curves: list[tuple[str, str, str]] = field(default_factory=list)  # name, colour, SVG points
    pictures: dict[str, str] = field(default_factory=dict)
    episodes: list[dict[str, Any]] = field(default_factory=list)

    def add_curves(self, title: str, shares: dict[str, np.ndarray]) -> None:
        self.curves_title = title
        for index, (name, values) in enumerate(shares.items()):
            rows = range(0, len(values), len(values) // _MOST_POINTS + 1)
            points = " ".join(
                f"{100 * (row + 0.5) / len(values):.1f},{100 * (1 - values[row]):.0f}"
                for row in rows
            )
            self.curves.append((name, COLOURS[index % len(COLOURS)], points))


def render(**content: Any) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template("page.html").render(**content)
