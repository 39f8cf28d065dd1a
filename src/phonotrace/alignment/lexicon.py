"""Pronunciations: the user's, and the English dictionary in pocketsphinx's wheel."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from pathlib import Path

from phonotrace.errors import InputError
from phonotrace.phones import without_stress
from phonotrace.text import read_lines

Pronunciation = tuple[str, ...]
PAUSE, CATCH_ALL = "sil", "spn"
_ARPABET = """AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH
UH UW V W Y Z ZH"""
ENGLISH_PHONES = frozenset(_ARPABET.split())


def english_folder() -> Path:
    import pocketsphinx

    return Path(pocketsphinx.__file__).parent / "model" / "en-us"


@cache
def _english() -> dict[str, str]:
    lines = (english_folder() / "cmudict-en-us.dict").read_text("utf-8").splitlines()
    return dict(line.split(" ", 1) for line in lines)


@lru_cache(1000)
def as_english(phone: str) -> str:
    """The phone in the English model's set, or empty if it has no such phone."""
    name = without_stress(phone).upper()
    name = {"AX": "AH", "IX": "IH", "AXR": "ER", "DX": "T"}.get(name, name)
    if name.lower() in (PAUSE, CATCH_ALL):
        return name.lower()
    return name if name in ENGLISH_PHONES else ""


@lru_cache(100_000)
def folded(word: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[’‘ʼ`´]", "'", word)).lower()


@dataclass
class Lexicon:
    """The user's `entries` replace the English ones for the same words."""

    entries: dict[str, list[Pronunciation]] = field(default_factory=dict)
    english: bool = True

    @classmethod
    def of(cls, entries: dict[str, list[list[str]]]) -> "Lexicon":
        """From entries that have been through JSON."""
        return cls({word: [tuple(phones) for phones in own] for word, own in entries.items()})

    @classmethod
    def read(cls, path: Path, encoding: str | None = None) -> "Lexicon":
        """Lines of `WORD PHONE PHONE …`. Variant marks and probabilities are passed over."""
        entries: dict[str, list[Pronunciation]] = {}
        for number, line in read_lines(path, encoding):
            if line.startswith((";;;", "# ")):
                continue
            line = re.sub(r"^([^\s,;]+)[,;]", r"\1 ", unicodedata.normalize("NFC", line))
            word, *rest = line.partition(" # ")[0].split()
            phones = tuple(cell for cell in rest if not re.fullmatch(r"\d*\.\d+", cell))
            if not phones:
                raise InputError(f"{path}, line {number}: give the phones after '{word}'")
            known = entries.setdefault(re.sub(r"(?<=.)\(\d+\)$", "", word), [])
            known += [phones] * (phones not in known)
        return cls(entries)

    def with_entries(self, other: "Lexicon") -> "Lexicon":
        """This lexicon, with the other's entries in place of its own for the same words."""
        return Lexicon(self.entries | other.entries, self.english)

    def exact(self, word: str) -> list[Pronunciation]:
        """The user's own entry, in this letter case if there is one."""
        return self.entries.get(word) or self._any_case.get(folded(word), [])

    def __getitem__(self, word: str) -> list[Pronunciation]:
        """Empty for an unknown word."""
        if (own := self.exact(word)) or not self.english:
            return own
        found: list[Pronunciation] = []
        key = folded(word)
        while entry := _english().get(f"{key}({len(found) + 1})" if found else key):
            found.append(tuple(entry.split()))
        return found

    @cached_property
    def _any_case(self) -> dict[str, list[Pronunciation]]:
        return {folded(word): each for word, each in self.entries.items()}
