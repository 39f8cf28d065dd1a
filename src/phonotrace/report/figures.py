"""Figures from the result tables, as SVG."""

import io
import json
import warnings
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from phonotrace.evaluation.outcomes import swept_text

Row = dict[str, str]
# Okabe and Ito's colours, which readers with any colour vision can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#8c8c8c")
_STYLE: Any = {
    "svg.fonttype": "none", "svg.hashsalt": "phonotrace", "text.parse_math": False, "font.size": 9,
    "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False,
}  # fmt: skip
_MOST_RANKED, _MOST_LINES, _MOST_CLASSES, _MOST_TICKS = 30, 16, 45, 10
_LOGARITHMIC = ("power", "mixtures", "per_label", "context", "k", "C")
_TITLES = {"per_label": "Learning curve", "noise": "Error in noise", "generation": "Generations"}
_AXES = {
    "per_label": "training tokens a label",
    "noise": "signal-to-noise ratio (dB)",
    "power": "power p",
    "mixtures": "Gaussians a state",
}
Drawn = tuple[str, str, str]  # file name, title, SVG


def name_of(row: Row, prefix: str = "") -> str:
    return f"{row[prefix + 'model']} {swept_text(json.loads(row[prefix + 'params']))}".strip()


def draw_all(
    ranked: list[Row], confusions: list[Row], det: list[Row], caveat: str
) -> Iterator[Drawn]:
    """`confusions` and `det` are the best model's rows. `caveat` is printed on every figure."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The viewer's fonts draw the text, so a glyph that matplotlib's font lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph")
        has_intervals = any(row["ci_low"] for row in ranked)
        title = "Error, with 95% intervals" if has_intervals else "Error"
        drawings = [
            ("ranking", title, _ranking(ranked[:_MOST_RANKED])),
            *_sweeps(ranked),
        ]
        if (
            1
            < len({row[side] for row in confusions for side in ("label", "predicted")})
            <= _MOST_CLASSES
        ):
            drawings.append(
                ("confusions", f"Confusions of {name_of(ranked[0])}", _confusions(confusions))
            )
        if det:
            drawings.append(("det", f"DET curves of {name_of(ranked[0])}", _det(det)))
        for name, title, figure in drawings:
            figure.text(0.995, 0.995, caveat, ha="right", va="top", fontsize=7, color="#666")
            figure.savefig(
                text := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None}
            )
            yield name, title, text.getvalue()


def _axes(
    width: float, height: float, left: float = 0.7, right: float = 0.2, bottom: float = 0.5
) -> tuple[Figure, Any]:
    """Margins are in inches; fixing them saves the time of a layout engine."""
    figure = Figure((left + width + right, bottom + height + 0.25))
    across, up = figure.get_size_inches()
    return figure, figure.add_axes((left / across, bottom / up, width / across, height / up))


def _room_for(labels: list[str]) -> float:
    return 0.25 + 0.072 * max(map(len, labels))


def _ranking(rows: list[Row]) -> Figure:
    names = [name_of(row)[:60] for row in rows]
    figure, axes = _axes(3.6, 0.24 * len(rows) + 0.2, _room_for(names))
    rate, low, high, paper = (
        100 * np.array([float(row.get(key) or "nan") for row in rows])
        for key in ("error_rate", "ci_low", "ci_high", "paper_error_rate")
    )
    kinds = list(dict.fromkeys(row["kind"] for row in rows))
    colours, places = [COLOURS[kinds.index(row["kind"])] for row in rows], np.arange(len(rows))
    axes.hlines(places, low, high, colours)
    axes.scatter(rate, places, 22, colours)
    if np.isfinite(paper).any():
        axes.scatter(
            paper, places, 26, "#444", marker="x", linewidths=1, label="Moore & Maier, TI-ALPHA"
        )
        axes.legend(loc="upper right", fontsize=8)
    axes.set_yticks(places, names)
    axes.set(xlabel="error (%)", xlim=(0, None), ylim=(len(rows) - 0.4, -0.6))
    return figure


def _sweeps(rows: list[Row]) -> Iterator[tuple[str, str, Figure]]:
    swept = [json.loads(row["params"]) for row in rows]
    for key in sorted(
        {key for each in swept for key, value in each.items() if type(value) in (int, float)}
    ):
        lines: dict[str, dict[Any, float]] = {}
        for row, params in zip(rows, swept, strict=True):
            if key in params and params[key] != "auto":
                rest = swept_text({name: value for name, value in params.items() if name != key})
                lines.setdefault(f"{row['model']} {rest}".strip()[:50], {})[params[key]] = (
                    100 * float(row["error_rate"])
                )
        if lines := {name: own for name, own in sorted(lines.items()) if len(own) > 1}:
            short = key.rpartition(".")[2]
            yield (
                f"sweep-{key}",
                _TITLES.get(short, f"Error against {short}"),
                _sweep(short, dict(list(lines.items())[:_MOST_LINES])),
            )


def _sweep(key: str, lines: dict[str, dict[Any, float]]) -> Figure:
    every = {value for own in lines.values() for value in own}
    numbers = sorted(value for value in every if not isinstance(value, str))
    logarithmic = key in _LOGARITHMIC and numbers[0] > 0
    places = dict(zip(numbers, np.log(numbers) if logarithmic else numbers, strict=True))
    step = max((places[numbers[-1]] - places[numbers[0]]) / len(numbers), 1)
    # `all` and `clean` lie beyond every number.
    places |= dict.fromkeys(every - set(numbers), places[numbers[-1]] + 1.5 * step)
    figure, axes = _axes(3.6, max(2.5, 0.19 * len(lines)), right=0.55 + _room_for(list(lines)))
    for index, (name, own) in enumerate(lines.items()):
        values = sorted(own, key=places.__getitem__)
        style = "o-" if index < len(COLOURS) else "s--"
        axes.plot(
            [places[v] for v in values],
            [own[v] for v in values],
            style,
            ms=3.5,
            lw=1.2,
            color=COLOURS[index % len(COLOURS)],
            label=" " + name,
        )
    ticks = list(places)[:: -(len(places) // _MOST_TICKS + 1)]
    axes.set_xticks([places[value] for value in ticks], map(str, ticks))
    axes.set(xlabel=_AXES.get(key, key), ylabel="error (%)", ylim=(0, None))
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), fontsize=8)
    return figure


def _confusions(rows: list[Row]) -> Figure:
    labels = sorted({row[side] for row in rows for side in ("label", "predicted")})
    counts = np.zeros((len(labels), len(labels)), int)
    for row in rows:
        counts[labels.index(row["label"]), labels.index(row["predicted"])] = int(row["count"])
    shares, names = (
        counts / np.maximum(counts.sum(axis=1, keepdims=True), 1),
        [label[:16] or "rejected" for label in labels],
    )
    side, room = max(0.17 * len(labels), 2.8), 0.3 + _room_for(names)
    figure, axes = _axes(side, side, room, bottom=room)
    axes.imshow(np.sqrt(shares), "Blues", vmin=0, vmax=1, interpolation="none")
    for spoken, heard in zip(*np.nonzero(counts), strict=True):
        colour = "white" if shares[spoken, heard] > 0.4 else "black"
        axes.text(
            heard,
            spoken,
            counts[spoken, heard],
            ha="center",
            va="center",
            fontsize=5.5 if len(labels) > 12 else 8,
            color=colour,
        )
    axes.set_xticks(range(len(labels)), names, rotation=90 * (max(map(len, names)) > 2))
    axes.set_yticks(range(len(labels)), names)
    axes.set(xlabel="recognised", ylabel="spoken")
    return figure


def _det(rows: list[Row]) -> Figure:
    def deviate(share: float) -> float:
        return NormalDist().inv_cdf(min(max(share, 0.001), 0.999))

    figure, axes = _axes(3.2, 3.0, right=1.6)
    for index, name in enumerate(dict.fromkeys(row["class"] for row in rows)):
        own = [row for row in rows if row["class"] == name]
        false, missed = (
            [deviate(float(row["false_per_other_segment"])) for row in own],
            [deviate(1 - float(row["found_rate"])) for row in own],
        )
        axes.plot(
            false,
            missed,
            "o-",
            ms=2.5,
            lw=1.2,
            color=COLOURS[index % len(COLOURS)],
            label=" " + name,
        )
    for axis, ticks in (
        (axes.xaxis, (0.1, 0.5, 1, 2, 5, 10, 20)),
        (axes.yaxis, (1, 2, 5, 10, 20, 40, 60, 80)),
    ):
        axis.set_ticks([deviate(tick / 100) for tick in ticks], map(str, ticks))
    axes.set(xlabel="false events, per segment of other classes (%)", ylabel="events missed (%)")
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), fontsize=8)
    return figure
