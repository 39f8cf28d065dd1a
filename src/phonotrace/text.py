"""Text files: UTF-8 or UTF-16, or a legacy encoding that is named or cannot be mistaken."""

import re
from pathlib import Path

from phonotrace.errors import InputError

MAX_TEXT_BYTES = 1 << 29
ENCODING_MEND = "Save it as UTF-8, or for a corpus name its encoding under `corpus`"
# Windows' four Latin code pages agree on these characters, and on no other letters. A word made of
# them alone may still be Cyrillic or Greek.
_SHARED_LETTERS, _SHARED_MARKS = "äÄéÉöÖüÜßóÓ", "‘’“”–—…€°µ±×§©®«»\xa0"
_DOUBTFUL = re.compile(rf"[^\0-\x7f{_SHARED_LETTERS}{_SHARED_MARKS}]|\b[{_SHARED_LETTERS}]{{2,}}\b")
_LATIN = ("cp1252", "cp1250", "cp1254", "cp1257", "mac_roman")
_NOT_LATIN = ("cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gbk", "cp949", "cp950")


def read_bytes(path: Path | str, limit: int = MAX_TEXT_BYTES) -> bytes:
    try:
        if (size := Path(path).stat().st_size) > limit:
            raise InputError(
                f"{path}: {size >> 20} MB is past the limit of {limit >> 20} MB; split it"
            )
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None


def read_text(path: Path | str, encoding: str | None = None) -> str:
    """`encoding` is for files that are neither UTF-8 nor UTF-16 with a byte-order mark."""
    return decode(path, read_bytes(path), encoding)


def decode(path: Path | str, data: bytes, encoding: str | None = None) -> str:
    """As `read_text`, for a file that has been read already."""
    from bs4.dammit import UnicodeDammit

    legacy = encoding or "cp1252"
    # Unmarked UTF-16 can pass for UTF-8 with zero bytes. Latin-1 reads anything, and ends the list.
    tried = [legacy if b"\0" in data else "utf-8", legacy, "latin-1"]
    decoded = UnicodeDammit(data, user_encodings=tried)
    text = (decoded.unicode_markup or "").replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise InputError(f"{path}: this is not a text file; save it as UTF-8")
    if encoding and decoded.original_encoding == "latin-1" != encoding:
        raise InputError(f"{path}: this is neither UTF-8 nor {encoding}; check `encoding`")
    if not encoding and decoded.original_encoding in tried[1:]:
        _require_one_reading(path, data, text)
    return text


def as_typed(argument: str) -> str:
    """A command's argument as text. Under an ASCII locale, Python leaves its UTF-8 undecoded."""
    return argument.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def read_lines(path: Path | str, encoding: str | None = None) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    lines = enumerate(read_text(path, encoding).split("\n"), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def _require_one_reading(path: Path | str, data: bytes, text: str) -> None:
    """Refuse text whose letters depend on the code page, showing a word in each likely one."""
    if not (doubt := _DOUBTFUL.search(text)):
        return
    number = text.count("\n", 0, doubt.start())
    words = re.findall(rb"[A-Za-z\x80-\xff]+", data.splitlines()[number])
    word = max(words, key=lambda word: sum(byte > 127 for byte in word))[:40]
    is_latin = len(re.findall(rb"[A-Za-z]", word)) >= len(word) / 2
    likely = _LATIN if is_latin else _NOT_LATIN + _LATIN[:2]
    readings = {name: word.decode(name, "replace") for name in likely}
    shown = [
        f"'{reading}' in {name}" for name, reading in readings.items() if "\ufffd" not in reading
    ]
    raise InputError(
        f"{path}, line {number + 1}: this is not UTF-8, and its encoding is in doubt: a word reads "
        f"{', '.join(shown)}. {ENCODING_MEND}, such as `encoding: {likely[0]}`"
    )
