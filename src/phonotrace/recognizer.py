"""A model together with its front end: audio files in, words out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from phonotrace.features.frontend import FrontEnd
from phonotrace.features.view import View


@dataclass
class Recognizer:
    front_end: FrontEnd | None
    view: View
    model: Any
