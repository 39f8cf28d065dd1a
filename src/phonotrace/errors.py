"""The one error for anything that the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A bad file, setting or argument. The message names it and says how to mend it."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or else a list."""
    names = sorted(known)
    if nearest := get_close_matches(wrong.lower(), names, n=1):
        return f"did you mean '{nearest[0]}'?"
    return f"choose from {', '.join(names[:40])}{', …' if len(names) > 40 else ''}"
