"""The files that ship with phonotrace: the Snakefile, its rules, the default config and `data/`."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A checkout's own files come first, because an editable install's copies go stale.
ROOT = _PACKAGE.parents[1] if (_PACKAGE.parents[1] / "Snakefile").exists() else _PACKAGE / "bundled"
SNAKEFILE = ROOT / "Snakefile"


def locate(path: str) -> Path:
    """A path from a config, where `bundled:NAME` means a file in the shipped `data/`."""
    if path.startswith("bundled:"):
        return ROOT / "data" / path.removeprefix("bundled:")
    return Path(path.replace("\\", "/")).expanduser()
