"""Phone sets: TIMIT's foldings, and the broad classes of TIMIT, CMU, Festival and MOCHA."""

import re
from functools import lru_cache

# Lee & Hon (1989). The glottal stop is dropped from both sets.
_TO_48 = {
    "ax-h": "ax", "axr": "er", "bcl": "vcl", "dcl": "vcl", "gcl": "vcl", "pcl": "cl", "tcl": "cl",
    "kcl": "cl", "em": "m", "eng": "ng", "nx": "n", "h#": "sil", "pau": "sil", "hv": "hh",
    "ux": "uw", "q": "",
}  # fmt: skip
_TO_39 = {"ao": "aa", "ax": "ah", "ix": "ih", "el": "l", "en": "n", "zh": "sh", "cl": "sil",
          "vcl": "sil", "epi": "sil"}  # fmt: skip

SILENCE, OTHER = "silence", "other"
_MOCHA_VOWELS = "@ @@ a ai e ei eir i i@ ii o oi oo ou u uu"
CLASSES = {
    name: tuple(phones.split())
    for name, phones in {
        "vowel": f"iy ih eh ey ae aa aw ay ah ao oy ow uh uw ux er ax ix axr ax-h {_MOCHA_VOWELS}",
        "stop": "b d g p t k dx q bcl dcl gcl pcl tcl kcl cl vcl",
        "fricative": "s sh z zh f th v dh jh ch hh hv h",
        "nasal": "m n ng em en eng nx",
        "approximant": "l r w y el",
        SILENCE: "h# pau epi sil sp breath brth",
    }.items()
}


def fold_timit(phone: str, size: int) -> str:
    """The phone in TIMIT's set of 61, 48 or 39; empty if that set drops it."""
    phone = phone if size == 61 else _TO_48.get(phone, phone)
    return _TO_39.get(phone, phone) if size == 39 else phone


@lru_cache(1000)
def without_stress(phone: str) -> str:
    return re.sub(r"(?<=[A-Za-z]{2})[012]$", "", phone)


def class_of(phone: str, classes: dict[str, tuple[str, ...]] = CLASSES) -> str:
    """The first class that lists the phone as it is written, or else in lower case; or empty."""
    forms = (phone, without_stress(phone), without_stress(phone).lower())
    return next((name for form in forms for name, phones in classes.items() if form in phones), "")
