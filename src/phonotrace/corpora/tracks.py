"""Articulator tracks: X-ray microbeam, EST, Carstens AG500 and AG501, and CSV."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phonotrace.corpora.tables import read_table
from phonotrace.errors import InputError, suggest
from phonotrace.text import read_bytes, read_text

_PELLETS = ("ul", "ll", "t1", "t2", "t3", "t4", "mni", "mnm")
_MICROBEAM_MISSING = 1_000_000
_MOCHA = (
    "ui_x li_x ul_x ll_x tt_x ui_y li_y ul_y ll_y tt_y tb_x td_x v_x * bn_x tb_y td_y v_y * bn_y"
)
_AG500_SENSORS, _AG500_RATE, _AG_FIELDS = 12, 200, 7


@dataclass(frozen=True)
class Track:
    times: np.ndarray  # seconds
    positions: np.ndarray  # (sample, channel), in mm where the format has a unit; NaN where missing
    channels: list[str]

    def only(self, channels: list[str]) -> "Track":
        for name in channels:
            if name not in self.channels:
                raise ValueError(f"it has no channel '{name}'; {suggest(name, self.channels)}")
        return Track(
            self.times, self.positions[:, [self.channels.index(c) for c in channels]], channels
        )


def read_track(
    path: Path, sensors: tuple[str, ...] | None = None, encoding: str | None = None
) -> Track:
    try:
        with np.errstate(invalid="ignore"):
            track = _read(path, encoding)
        if (
            len(track.times) < 2
            or not (np.diff(track.times) > 0).all()
            or not abs(track.times).max() < 1e6
        ):
            raise ValueError("its times do not increase")
        track.positions[~(np.abs(track.positions) < 1e9)] = np.nan
        named = [name for name in dict.fromkeys(track.channels) if name.strip("*")]
        return track.only(list(sensors or named))
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: unusable as an articulator track: {error}") from None


def _read(path: Path, encoding: str | None) -> Track:
    match path.suffix.lower():
        case ".txy":
            return _microbeam(read_text(path, encoding))
        case ".ema":
            return _est(read_bytes(path))
        case ".pos":
            return _carstens(read_bytes(path))
    return _table(path, encoding)


def _text_rows(text: str, width: int) -> np.ndarray:
    rows = [line.split() for line in text.split("\n") if line.strip()]
    if not rows or any(len(row) != width for row in rows):
        raise ValueError(f"every line should have {width} numbers")
    return np.array(rows, float)


def _binary_rows(data: bytes, width: int, order: str = "<") -> np.ndarray:
    if width < 1 or not data or len(data) % (4 * width):
        raise ValueError("it is truncated; copy it again")
    return np.frombuffer(data, f"{order}f4").reshape(-1, width).astype(float)


def _microbeam(text: str) -> Track:
    rows = _text_rows(text, 1 + 2 * len(_PELLETS))
    positions = np.where(rows[:, 1:] == _MICROBEAM_MISSING, np.nan, rows[:, 1:] / 1000)
    return Track(
        rows[:, 0] / 1e6, positions, [f"{name}_{axis}" for name in _PELLETS for axis in "xy"]
    )


def _est(data: bytes) -> Track:
    if data.startswith(b"EST_File"):
        head, _, body = data.partition(b"EST_Header_End\n")
        header = dict(re.findall(r"^(\S+) +(.*?)\s*$", head.decode("latin-1"), re.M))
        frames, width = int(header.get("NumFrames", -1)), int(header.get("NumChannels", -1))
        lead = 2 if header.get("BreaksPresent") == "true" else 1
        if header.get("DataType") == "ascii":
            rows = _text_rows(body.decode("latin-1"), lead + width)
        else:
            rows = _binary_rows(body, lead + width, "<" if header.get("ByteOrder") == "01" else ">")
        if len(rows) != frames or width < 1:
            raise ValueError(f"its header claims {frames} frames, but it holds {len(rows)}")
        channels = [header.get(f"Channel_{i}", f"channel_{i}") for i in range(width)]
    else:
        channels, lead = _MOCHA.split(), 2
        rows = _text_rows(data.decode("utf-8-sig"), lead + len(channels))
    if lead == 2:
        rows[rows[:, 1] == 0, lead:] = np.nan
    return Track(rows[:, 0], rows[:, lead:] / 100, channels)


def _carstens(data: bytes) -> Track:
    sensors, rate = _AG500_SENSORS, float(_AG500_RATE)
    if data.startswith(b"AG50xDATA"):
        head = data[:65536].decode("latin-1")
        patterns = (
            r"\A\S+\s+(\d+)",
            r"NumberOfChannels=(\d+)",
            r"SamplingFrequencyHz=([1-9][\d.]*)",
        )
        fields = [float(found[1]) for pattern in patterns if (found := re.search(pattern, head))]
        if len(fields) < 3:
            raise ValueError("its header lacks its length, channel count or rate")
        data, sensors, rate = data[int(fields[0]) :], int(fields[1]), fields[2]
    xyz = _binary_rows(data, sensors * _AG_FIELDS).reshape(-1, sensors, _AG_FIELDS)[:, :, :3]
    xyz[(xyz == 0).all(axis=2)] = np.nan  # an unused sensor
    channels = [f"s{sensor + 1}_{axis}" for sensor in range(sensors) for axis in "xyz"]
    return Track(np.arange(len(xyz)) / rate, xyz.reshape(len(xyz), -1), channels)


def _table(path: Path, encoding: str | None) -> Track:
    table = read_table(path, ["time"], encoding=encoding)
    keys = [key for key in table.names if key != "time"]
    rows = np.array(table.numbers(["time", *keys]), float).reshape(-1, len(keys) + 1)
    if problem := next((row.problem for row in table.rows if row.problem), ""):
        raise InputError(problem)
    return Track(rows[:, 0], rows[:, 1:], [table.names[key] for key in keys])
