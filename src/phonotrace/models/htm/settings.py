"""The HTM's settings, which planning reads without importing anything numerical."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Le, MinLen

from phonotrace.settings import Auto, Count, Positive, Seed, Settings, setting


@dataclass(kw_only=True, eq=False)
class Level(Settings):
    """One level of the HTM's tree.

    Parameters
    ----------
    nodes : int, default 1
        Nodes, which share out the bands or the nodes below.
    points : int, default 300
        The most quantisation points per node.
    groups : int, default 24
        The most temporal groups per node.
    span : int, default 0
        A node also sees its input this many frames before and after.
    """

    nodes: Annotated[int, Ge(1), Le(128)] = setting(
        1, "Nodes, which share out the bands or the nodes below."
    )
    points: Annotated[int, Ge(2), Le(2000)] = setting(300, "The most quantisation points per node.")
    groups: Annotated[int, Ge(2), Le(256)] = setting(24, "The most temporal groups per node.")
    span: Annotated[int, Ge(0), Le(50)] = setting(
        0, "A node also sees its input this many frames before and after."
    )


def _default_levels() -> tuple[Level, ...]:
    return Level(nodes=6), Level(nodes=2, span=2), Level(nodes=1, span=4)


@dataclass(kw_only=True, eq=False)
class HTMSettings(Settings):
    """The settings of `HTM`, as a config gives them."""

    levels: Annotated[tuple[Level, ...], MinLen(1)] = field(
        default_factory=_default_levels,
        metadata={"description": "The tree, from the leaves to the root."},
    )
    distance: Literal["euclidean", "mahalanobis"] = setting(
        "euclidean", "The spatial poolers' distance."
    )
    threshold: Positive | Auto = setting(
        "auto",
        "D, in root-mean-square distances from the mean input. `auto` nearly fills `points`.",
    )
    grouping: Literal["agglomerative", "greedy"] = setting(
        "agglomerative", "How temporal groups are found."
    )
    lags: Annotated[int, Ge(1), Le(50)] = setting(3, "Frames over which points count as adjacent.")
    transitions: bool = setting(False, "Each node weighs its beliefs by its groups' transitions.")
    top: Literal["readout", "counting"] = setting(
        "readout", "A discriminative read-out, or Numenta's supervised top node."
    )
    top_sees: tuple[Count, ...] | None = setting(
        None, "The levels, from 1, whose beliefs the top sees. Unset: all."
    )
    separate: bool = setting(False, "`phone_classes`: a tree for each class, as in the paper.")
    absent: Literal["expected", "uniform"] = setting(
        "expected", "The message of the articulator sub-tree where it has no input."
    )
    control: bool = setting(
        False, "Build the articulator sub-tree on audio, as a control of the same capacity."
    )
    seed: Seed = setting(0, "Seeds the order of inputs, and the read-out.")
