"""The names of experiments and models, which become the names of files."""

import re
import unicodedata
from collections.abc import Iterable

from phonotrace.errors import InputError

_MOST_BYTES = 250


def require_file_names(names: Iterable[str], where: str) -> None:
    by_file: dict[str, str] = {}
    for name in names:
        letters = "".join("a" if _is_letter(char) else char for char in name)
        if not re.fullmatch(r"a([a .+-]{0,80}[a+])?", letters) or len(name.encode()) > _MOST_BYTES:
            raise InputError(
                f"{where}: '{name}' will name a file; use up to 80 letters, digits, spaces and "
                "_ . + -"
            )
        if (twin := by_file.setdefault(file_key(name), name)) != name:
            raise InputError(
                f"{where}: '{twin}' and '{name}' would be one file on macOS and Windows; rename one"
            )


def file_key(name: str) -> str:
    """Names with the same key are one file where case and Unicode form do not count."""
    return unicodedata.normalize("NFD", name).casefold()


def as_file_name(text: str, punctuation: str = "") -> str:
    """The text with `_` for each run of anything but letters, digits and this punctuation."""
    kept = "".join(char if _is_letter(char) or char in punctuation else " " for char in text)
    return "_".join(kept.split()).strip("_")


def _is_letter(char: str) -> bool:
    """Marks and joiners count, since scripts such as Devanagari and Thai spell vowels with them."""
    return unicodedata.category(char)[0] in "LNM" or char in "_\u200c\u200d"
