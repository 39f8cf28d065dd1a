"""The one error for anything that the user can mend."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """A bad file, setting or argument. The message names it and says how to mend it."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else a list."""
    names = sorted(known)
    spellings = {name.lower(): name for name in names}
    if nearest := get_close_matches(wrong.lower(), spellings, n=1):
        return f"did you mean '{spellings[nearest[0]]}'?"
    return f"choose from {', '.join(names[:40])}{', …' if len(names) > 40 else ''}"


def first_few(items: Sequence[str], most: int = 5) -> str:
    """Part of a message, such as `a, b, c, and 12 more`."""
    more = f", and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
