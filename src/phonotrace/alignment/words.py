"""A transcript as the words that were spoken, each with its pronunciations."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from phonotrace.alignment.lexicon import CATCH_ALL, Lexicon, Pronunciation
from phonotrace.alignment.marks import Kind, Passage, passages
from phonotrace.alignment.readings import (
    COMMENT,
    EXPANDED,
    FRAGMENT,
    GUESSED,
    UNKNOWN,
    Reader,
    Reading,
    Token,
    Word,
    caught,
    token_of,
)
from phonotrace.corpora.utterance import Span, Utterance
from phonotrace.errors import InputError
from phonotrace.phones import SILENCE, class_of

__all__ = [
    "COMMENT", "EXPANDED", "FRAGMENT", "GUESSED", "UNKNOWN", "Reading", "Token", "Word",
    "choose_language", "citation_form", "guessed_lexicon", "note_on_model", "note_on_unknown",
    "spoken_labels", "tokens_of", "words_of",
]  # fmt: skip

GUESSED_LEXICON = "guessed_lexicon.txt"
_WORDS_IN_NOTE = 50
_TEXTS_FOR_LANGUAGE = 1000
_GUESSED_HEADER = """\
# These words are in no lexicon, and their phones are guesses from their spelling.
# Correct them, then give this file as the lexicon or add its lines to your own.
"""
_UNKNOWN_HEADER = "# These have no guess. To give one, remove its # and write phones after it.\n"


def tokens_of(text: str, lexicon: Lexicon, *, guess: bool = True) -> list[Token]:
    """A transcript's tokens, each with its readings.

    Parameters
    ----------
    text
        What was said, with any transcriber's marks.
    lexicon
        The pronunciations, after `choose_language`.
    guess
        Whether a word in no lexicon is guessed from its spelling, or left to the catch-all.

    Examples
    --------
    >>> (token,) = tokens_of("1/2", Lexicon())
    >>> [" ".join(word.label for word in reading) for reading in token]
    ['a half', 'one half', 'half', 'one two']
    """
    reader = Reader(
        lexicon, guess, has_lower_case=not text.isupper(), is_one_word=len(text.split()) == 1
    )
    return _text_tokens(unicodedata.normalize("NFC", text), reader)


def words_of(text: str, lexicon: Lexicon, *, guess: bool = True) -> list[Word]:
    """The likeliest reading of a transcript."""
    return list(_likeliest(tokens_of(text, lexicon, guess=guess)))


def _likeliest(tokens: list[Token]) -> Reading:
    return tuple(word for token in tokens for word in token[0])


def _text_tokens(text: str, reader: Reader) -> list[Token]:
    return [token for each in passages(text, reader.lexicon) for token in _tokens(each, reader)]


def _tokens(passage: Passage, reader: Reader) -> list[Token]:
    kind, written, inside = passage
    lexicon = reader.lexicon
    if written == inside and kind is Kind.SPEECH:
        return reader.tokens(written)
    if lexicon.headword(written):
        return [token_of(reader.listed(written))]
    comment = token_of(caught(written, COMMENT))
    match kind:
        case Kind.SPEECH:
            return _text_tokens(inside, reader)
        case Kind.SPEECH_OR_COMMENT:
            spoken = _likeliest(_text_tokens(inside, reader))
            return [(spoken, *comment) if spoken else comment]
        case Kind.COMMENT_OR_SPEECH:
            spoken = _likeliest(_text_tokens(inside, replace(reader, guess=False)))
            is_known = spoken and all(word.doubt != UNKNOWN for word in spoken)
            return [(*comment, spoken) if is_known else comment]
        case Kind.PHONES:
            return [token_of(Word(written, (lexicon.as_written_out(tuple(inside.split())),)))]
        case Kind.OTHER_PHONES:
            return [token_of(caught(written, UNKNOWN))]
        case Kind.COMMENT:
            return [comment]
    return []


def choose_language(lexicon: Lexicon, texts: list[str]) -> Lexicon:
    """The lexicon, marked as English unless the user's phones are another set.

    Raises
    ------
    InputError
        If an English lexicon has a mistyped phone, or another lacks most of the texts' words.
    """
    if not lexicon.english:
        return lexicon
    other = replace(lexicon, english=False, first_foreign="")
    # Evenly through the corpus, whose first files may all be of one kind.
    sample = texts[:: len(texts) // _TEXTS_FOR_LANGUAGE + 1]
    if not lexicon.has_other_phone_set():
        return other if _is_mostly_other_phones(sample, lexicon) else lexicon
    doubts = Counter(word.doubt for text in sample for word in words_of(text, other, guess=False))
    if doubts[UNKNOWN] > doubts[""]:
        raise lexicon.foreign_phone_error(
            "mend it, or for another language list most of the transcripts' words"
        )
    return other


def _is_mostly_other_phones(texts: list[str], lexicon: Lexicon) -> bool:
    """Whether the texts are mostly words such as `[p a t a]`, which need no lexicon."""
    balance = 0
    for text in texts:
        for kind, written, inside in passages(text, lexicon):
            if kind is Kind.OTHER_PHONES and not inside.isupper():
                balance += 1
            elif kind is Kind.PHONES:
                balance -= 1
            elif kind is Kind.SPEECH:
                balance -= sum(any(map(str.isalnum, word)) for word in written.split())
    return balance > 0


def unknown_words(texts: Iterable[str], lexicon: Lexicon, *, guess: bool = True) -> Counter[Word]:
    """The words that are guessed or unknown, with their counts."""
    counts: Counter[Word] = Counter()
    for text, count in Counter(texts).items():
        for word in words_of(text, lexicon, guess=guess):
            if word.doubt in (GUESSED, UNKNOWN):
                counts[word] += count
    return counts


def note_on_unknown(texts: Iterable[str], lexicon: Lexicon, policy: str) -> list[str]:
    """List the words that have no pronunciation. Under the policy `stop`, they are an error."""
    counts: Counter[tuple[str, str]] = Counter()
    for word, count in unknown_words(texts, lexicon, guess=policy == "guess").items():
        counts[word.label, word.doubt] += count
    if not counts:
        return []
    named = [
        f"{label} ({count}, guessed)" if doubt == GUESSED else f"{label} ({count})"
        for (label, doubt), count in counts.most_common(_WORDS_IN_NOTE)
    ]
    if len(counts) > _WORDS_IN_NOTE:
        named.append("…")
    subject = "1 word is" if len(counts) == 1 else f"{len(counts)} words are"
    note = f"{subject} not in the lexicon: {', '.join(named)}"
    if policy == "stop":
        raise InputError(f"{note}; add them to a `lexicon`")
    return [f"{note}. Add them to a `lexicon` for exact phones."]


def guessed_lexicon(texts: Iterable[str], lexicon: Lexicon, *, guess: bool = True) -> str:
    """Every word that is in no lexicon, commonest first, as the text of a lexicon file.

    Words with no guess are comments, so the file can be passed back as it is. The text is empty if
    all the words are listed.
    """
    guessed: dict[str, None] = {}
    unknown: dict[str, None] = {}
    for word, _ in unknown_words(texts, lexicon, guess=guess).most_common():
        if word.doubt == UNKNOWN:
            unknown[f"# {word.label}\n"] = None
        else:
            guessed |= {f"{word.label}\t{' '.join(each)}\n": None for each in word.pronunciations}
    sections = ((_GUESSED_HEADER, guessed), (_UNKNOWN_HEADER, unknown))
    return "\n".join(header + "".join(lines) for header, lines in sections if lines)


def note_on_model(method: str, lexicon: Lexicon) -> str:
    """Say which acoustic model a fitted aligner uses, from its `method` and `lexicon`."""
    if method == "flat":
        phones = "English phones" if lexicon.english else "phones that are not English"
        model = f"a model trained from a flat start, on {phones}"
    elif method == "retrained":
        model = "a model retrained from the pretrained English one"
    else:
        model = "the pretrained English model"
    return f"Aligned with {model} (method: {method})."


def citation_form(label: str, lexicon: Lexicon) -> Pronunciation:
    """A label's phones when it is said alone; empty if they are unknown."""
    words = words_of(label, lexicon, guess=False)
    phones = tuple(phone for word in words for phone in word.pronunciations[0])
    return () if CATCH_ALL in phones else phones


def spoken_labels(utterance: Utterance, units: str) -> list[str]:
    """What a recogniser of `words` or `phones` should say."""
    if units == "phones":
        return [each.label for each in utterance.phones if class_of(each.label) != SILENCE]
    words: Iterable[Word | Span] = utterance.words or words_of(
        utterance.transcript, Lexicon(stress=False), guess=False
    )
    return [each.label.lower() for each in words]
