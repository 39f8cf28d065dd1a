"""Names that are probably one name, typed in two ways."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from phonotrace.corpora.utterance import Utterance
from phonotrace.errors import InputError

_DISTINCT = "If they are meant to differ, list one under the corpus's `distinct`."


def plain_form(name: str) -> str:
    """The name without case, spaces, punctuation, invisible characters or Latin accents.

    Leading zeros stay, and so does whatever separates two numbers: 01 is not 1, nor 1-12 11-2.
    """
    text = unicodedata.normalize("NFKD", name.casefold().replace("ı", "i")).casefold()
    text = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", text).replace("−", "-")
    text = "".join(char for char in text if unicodedata.category(char) != "Cf").strip()
    text = re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)  # a spreadsheet's 7.0
    spaced = "".join(" " if unicodedata.category(char)[0] in "PZC" else char for char in text)
    plain = re.sub(r"(?<!\d) | (?!\d)", "", " ".join(spaced.split()))
    sign = "-" if re.match(r"-\d", text) else ""
    return sign + plain if plain else name


def lookalikes(names: Iterable[str], distinct: Collection[str] = ()) -> list[list[str]]:
    """The groups of names that have one plain form."""
    groups: dict[str, list[str]] = {}
    for name in sorted(set(names) - {"", *distinct}):
        groups.setdefault(plain_form(name), []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def require_one_spelling(
    column: str, values: dict[str, set[str]], distinct: Collection[str]
) -> None:
    """Refuse a value that is spelt in two ways. `values` holds each corpus's, by its name."""
    groups = lookalikes((name for names in values.values() for name in names), distinct)
    if not groups:
        return

    def located(name: str) -> str:
        corpora = ", ".join(corpus for corpus, names in values.items() if name in names)
        return f"{_quoted(name)} (in {corpora})"

    listed = "; ".join(" and ".join(map(located, group)) for group in groups[:10])
    mend = _DISTINCT
    if column == "speaker" and len(values) > 1:
        mend += " If two corpora have different people, give one a `speaker_prefix`."
    raise InputError(
        f"one {column} seems to be spelt in several ways, and would count as several: {listed}. "
        f"Use one spelling. {mend}"
    )


def check_labels(tokens: Sequence[Utterance], distinct: Collection[str]) -> list[str]:
    """Refuse a word that some speakers have in one spelling and the rest in another.

    Case and punctuation are contrastive in phonetic alphabets (`I`, `i`, `i:`), so short labels,
    and spellings that one speaker uses side by side, only get a note.
    """
    speakers: dict[str, set[str]] = {}
    for token in tokens:
        speakers.setdefault(token.label, set()).add("" if token.anonymous else token.speaker)
    doubtful = []
    for group in lookalikes(speakers, distinct):
        listed = " and ".join(map(_quoted, group))
        said_by = [speakers[label] for label in group]
        side_by_side = sum(map(len, said_by)) > len(set().union(*said_by))
        if len(plain_form(group[0])) > 2 and not side_by_side:
            raise InputError(
                f"the labels {listed} seem to be one word, since no speaker says more than one of "
                f"them. Use one spelling. {_DISTINCT}"
            )
        doubtful.append(listed)
    if not doubtful:
        return []
    return [f"These labels look alike, but count as different: {'; '.join(doubtful[:10])}."]


def _quoted(name: str) -> str:
    """In quotes, with escapes for whatever would make two spellings look the same."""
    return repr(name) if unicodedata.is_normalized("NFC", name) else ascii(name)
