"""The hierarchy: leaves on frequency bands, wider and slower nodes above, articulators beside."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from phonotrace.models.htm.node import Node
from phonotrace.models.htm.settings import HTMSettings, Level
from phonotrace.numerics import ragged

_SENSOR_LEVELS = (Level(nodes=4), Level(nodes=1, span=2))  # empirical
_ENERGY_WEIGHT = 0.3  # of the energy beside the root's other inputs; empirical
Beliefs = dict[str, np.ndarray]  # by node: `audio.LEVEL.NODE`, `sensors.LEVEL.NODE`, from 1
Step = Callable[[str, np.ndarray, np.ndarray, Level], Node]


@dataclass
class Tree:
    """The unsupervised nodes of an HTM.

    Attributes
    ----------
    levels : tuple of Level
    bands : ndarray of shape (order, channel)
        The audio's columns, for each order of derivative.
    loudness : ndarray
        The channels whose mean is the overall energy.
    sensors : ndarray
        The columns that feed the articulator sub-tree.
    transitions : bool
        Whether nodes weigh their beliefs by their groups' transitions.
    mean, scale : ndarray of shape (feature,)
        These standardise the frames.
    nodes : dict of Node
        By name: `audio.LEVEL.NODE` or `sensors.LEVEL.NODE`, counted from 1.
    associations : dict of ndarray
        For each node of the sub-tree, the linear map from the audio leaves' beliefs to its expected
        ones.
    """

    levels: tuple[Level, ...]
    bands: np.ndarray
    loudness: np.ndarray
    sensors: np.ndarray
    transitions: bool
    mean: np.ndarray
    scale: np.ndarray
    nodes: dict[str, Node] = field(default_factory=dict)
    associations: dict[str, np.ndarray] = field(default_factory=dict)

    dimensions: ClassVar = {
        "mean": ("feature",),
        "scale": ("feature",),
        "bands": ("order", "channel"),
    }

    def learn(self, frames: np.ndarray, lengths: np.ndarray, settings: HTMSettings) -> None:
        """Train level by level: a node learns only once those below it infer."""

        def train(name: str, inputs: np.ndarray, lengths: np.ndarray, level: Level) -> Node:
            return self.nodes.setdefault(name, Node.fit(inputs, lengths, level, settings))

        present = self._present(frames)
        self.sensors = self.sensors if present.any() else self.sensors[:0]
        beliefs = self._pass(frames, lengths, train)
        if settings.absent == "expected" and len(self.sensors):
            known = self._leaves(beliefs)[present].astype(float)
            inverse = np.linalg.inv(known.T @ known + np.eye(known.shape[1]))
            sub_tree = filter(lambda name: name.startswith("sensors"), beliefs)
            self.associations = {
                name: (inverse @ (known.T @ np.sqrt(beliefs[name][present]))).astype(np.float32)
                for name in sub_tree
            }

    def beliefs(self, frames: np.ndarray, lengths: np.ndarray) -> Beliefs:
        """Every node's beliefs (frame, group), by its name."""
        return self._pass(frames, lengths, lambda name, *_: self.nodes[name])

    def energy(self, frames: np.ndarray) -> np.ndarray:
        """Overall energy and its derivatives (frame, order)."""
        columns = self.bands[:, self.loudness]
        scaled = (frames[:, columns] - self.mean[columns]) / self.scale[columns]
        return np.nan_to_num(scaled).mean(axis=2)

    def _pass(self, frames: np.ndarray, lengths: np.ndarray, step: Step) -> Beliefs:
        beliefs: Beliefs = {}
        scaled = np.nan_to_num((frames - self.mean) / self.scale, copy=False)

        def run_level(
            branch: str, number: int, level: Level, parts: list[np.ndarray], lengths: np.ndarray
        ) -> list[np.ndarray]:
            """Run one level, each node on its share of the parts; the messages for the next."""
            messages = []
            shares = np.array_split(np.arange(len(parts)), min(level.nodes, len(parts)))
            for index, share in enumerate(shares, 1):
                inputs = np.hstack([parts[part] for part in share])
                name = f"{branch}.{number}.{index}"
                if level.span:
                    inputs = ragged.stack(inputs, lengths, np.array([-level.span, 0, level.span]))
                node = step(name, inputs, lengths, level)
                beliefs[name] = node.beliefs(inputs, lengths if self.transitions else None)
                # Square roots make Euclidean distance between beliefs Hellinger's.
                messages.append(np.sqrt(beliefs[name]))
            return messages

        parts = [scaled[:, columns] for columns in self.bands.T]
        for number, level in enumerate(self.levels, 1):
            if number == len(self.levels) > 1:
                parts[0] = np.hstack([parts[0], _ENERGY_WEIGHT * self.energy(frames)])
                parts += self._sensor_messages(frames, scaled, lengths, beliefs, run_level)
            parts = run_level("audio", number, level, parts, lengths)
        if len(self.levels) == 1:
            self._sensor_messages(frames, scaled, lengths, beliefs, run_level)
        return beliefs

    def _sensor_messages(
        self,
        frames: np.ndarray,
        scaled: np.ndarray,
        lengths: np.ndarray,
        beliefs: Beliefs,
        run_level: Callable[..., list[np.ndarray]],
    ) -> list[np.ndarray]:
        """Add the second sub-tree's beliefs, and give its message to the root."""
        if not len(self.sensors):
            return []
        present = self._present(frames)
        if present.any():
            sensed_lengths = ragged.sums(present, lengths).astype(int)
            sensed_lengths = sensed_lengths[sensed_lengths > 0]
            positions = scaled[:, self.sensors][present]
            around = ragged.neighbours(sensed_lengths, np.array([-2, 2]))
            velocities = positions[around[:, 1]] - positions[around[:, 0]]
            parts = list(np.stack([positions, velocities]).transpose(2, 1, 0))
            for number, level in enumerate(_SENSOR_LEVELS, 1):
                parts = run_level("sensors", number, level, parts, sensed_lengths)
        for name in filter(lambda name: name.startswith("sensors"), self.nodes):
            whole = np.ones((len(frames), self.nodes[name].size), np.float32)
            if name in self.associations and not present.all():
                whole = np.maximum(self._leaves(beliefs) @ self.associations[name], 1e-3) ** 2
            whole /= whole.sum(axis=1, keepdims=True)
            if present.any():
                whole[present] = beliefs[name]
            beliefs[name] = whole
        return [np.sqrt(whole)]

    def _present(self, frames: np.ndarray) -> np.ndarray:
        return np.isfinite(frames[:, self.sensors]).any(axis=1)

    def _leaves(self, beliefs: Beliefs) -> np.ndarray:
        leaves = [beliefs[name] for name in beliefs if name.startswith("audio.1.")]
        return np.sqrt(np.hstack(leaves))
