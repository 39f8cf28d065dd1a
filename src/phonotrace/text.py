"""Text files in any usual encoding."""

from pathlib import Path

from phonotrace.errors import InputError

MAX_TEXT_BYTES = 1 << 29


def read_bytes(path: Path | str, limit: int = MAX_TEXT_BYTES) -> bytes:
    try:
        if (size := Path(path).stat().st_size) > limit:
            raise InputError(
                f"{path}: {size >> 20} MB is past the limit of {limit >> 20} MB; split it"
            )
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None


def decode(data: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252", "latin-1"]).unicode_markup
    return (text or "").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path | str) -> str:
    text = decode(read_bytes(path))
    if "\0" in text:
        raise InputError(f"{path}: this is not a text file; save it as UTF-8")
    return text


def read_lines(path: Path | str) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    lines = enumerate(read_text(path).split("\n"), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]
