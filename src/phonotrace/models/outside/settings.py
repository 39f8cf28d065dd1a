"""What names a user's own model, which planning reads without importing it."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phonotrace.settings import Seed, Settings


@dataclass(kw_only=True, eq=False)
class OutsideSettings(Settings):
    """The settings of `OutsideModel`.

    The user's keywords are kept apart, so that none is taken for one of phonotrace's own settings.
    """

    target: str
    keywords: dict[str, Any] = field(default_factory=dict)
    seed: Seed = 0


def find_modules_in(folder: Path) -> None:
    """Let imports find a folder's modules. It comes last, so it cannot hide a library."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
