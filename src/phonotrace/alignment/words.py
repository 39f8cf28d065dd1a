"""A transcript as the words that were spoken, each with its pronunciations."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from phonotrace.alignment.lexicon import CATCH_ALL, Lexicon, Pronunciation, as_english, folded
from phonotrace.corpora.utterance import Span, Utterance
from phonotrace.errors import InputError
from phonotrace.phones import SILENCE, class_of

GUESSED, UNKNOWN = "guessed", "unknown"
_NUMBER = re.compile(r"([$£€]?)(\d{1,3}(?:,\d{3}){1,4}|\d{1,15})(\.\d{1,15})?(st|nd|rd|th|%|'?s)?")
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro"}
_SYMBOLS = {"&": "and", "+": "plus", "%": "percent", "@": "at", "=": "equals"}
_AFFIXES = {
    "ing": "IH NG", "in'": "IH N", "er": "ER", "est": "AH S T", "ly": "L IY", "ness": "N AH S",
    "less": "L AH S", "ful": "F AH L", "ish": "IH SH", "y": "IY", "able": "AH B AH L",
    "ment": "M AH N T", "eth": "AH TH", "'ll": "L", "'ve": "V", "'re": "ER",
}  # fmt: skip
_PREFIXES = {"un": "AH N", "re": "R IY", "dis": "D IH S", "mis": "M IH S", "pre": "P R IY"}
_SIBILANTS, _VOICELESS = (
    {"S", "Z", "SH", "ZH", "CH", "JH"},
    {"P", "T", "K", "F", "TH", "S", "SH", "CH"},
)
_LONGEST_GUESS, _LISTED = 30, 50


@dataclass(frozen=True)
class Word:
    label: str
    pronunciations: tuple[Pronunciation, ...]
    doubt: str = ""  # GUESSED, UNKNOWN or empty
    log_priors: tuple[float, ...] = ()  # for each pronunciation; empty if they are equally likely


# One way to say a written token, such as "two thousand five" for `2005`.
Reading = tuple[Word, ...]
# A written token's readings, the likeliest first. The audio chooses among them.
Token = tuple[Reading, ...]


def tokens_of(text: str, lexicon: Lexicon, *, guess: bool = True) -> list[Token]:
    """A transcript's tokens, each with its readings."""
    return [((word,),) for word in words_of(text, lexicon, guess=guess)]


def words_of(text: str, lexicon: Lexicon, *, guess: bool = True) -> list[Word]:
    """Phones in square brackets are a word of their own: `say [B L IH K] again`."""
    words: list[Word] = []
    tokens = re.findall(r"\[[^][]+\]|\S+", unicodedata.normalize("NFC", text))
    for index, token in enumerate(tokens):
        own = list(_read(token, lexicon, guess))
        if own and own[0].label == "a" and not lexicon.exact("a") and _is_spelt(tokens, index):
            own[0] = replace(own[0], pronunciations=own[0].pronunciations[-1:])
        words += own
    return words


def _is_spelt(tokens: list[str], index: int) -> bool:
    """Whether an `a` is the letter: alone, or beside another letter in the same case."""
    beside = [_trimmed(each) for each in tokens[max(index - 1, 0) : index + 2]]
    letters = [
        each
        for each in beside
        if is_letter(each) and each not in "aAiI" and each.isupper() == tokens[index].isupper()
    ]
    return len(tokens) == 1 or bool(letters)


def choose_language(lexicon: Lexicon, texts: list[str]) -> Lexicon:
    """English, unless the user's phones are mostly another set."""
    direct = {
        tuple(each.split()) for text in texts for each in re.findall(r"\[([^][]+ [^][]+)\]", text)
    }
    given = [*direct, *(phones for each in lexicon.entries.values() for phones in each)]
    foreign = sorted({phone for phones in given for phone in phones if not as_english(phone)})
    if not foreign:
        return lexicon
    other = replace(lexicon, english=False)
    doubts = [word.doubt for text in texts[:1000] for word in words_of(text, other)]
    if 2 * doubts.count(UNKNOWN) > len(doubts):
        raise InputError(
            f"lexicon: {', '.join(foreign[:10])} are not English (ARPAbet) phones; "
            "mend them, or for another language list all of its words"
        )
    return other


def unknown_words(texts: Iterable[str], lexicon: Lexicon, *, guess: bool = True) -> Counter[Word]:
    counts: Counter[Word] = Counter()
    for token, count in Counter(
        t for text in texts for t in re.sub(r"\[[^][]+\]", " ", text).split()
    ).items():
        for word in filter(lambda word: word.doubt, words_of(token, lexicon, guess=guess)):
            counts[word] += count
    return counts


def note_on_unknown(texts: Iterable[str], lexicon: Lexicon, policy: str) -> list[str]:
    """List the words that have no pronunciation. Under the policy `stop`, they are an error."""
    counts = unknown_words(texts, lexicon, guess=policy == "guess")
    named = ", ".join(
        f"{word.label} ({count}{', guessed' * (word.doubt == GUESSED)})"
        for word, count in counts.most_common(_LISTED)
    )
    note = f"{len(counts)} words are not in the lexicon: {named}{', …' * (len(counts) > _LISTED)}"
    if counts and policy == "stop":
        raise InputError(f"{note}; add them to a `lexicon`")
    return [f"{note}. Add them to a `lexicon` for exact phones."] if counts else []


def is_letter(word: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z]\.?", word))


def citation_form(label: str, lexicon: Lexicon) -> Pronunciation:
    """A label's phones when it is said alone; empty if they are unknown."""
    words = words_of(label, lexicon, guess=False)
    phones = tuple(phone for word in words for phone in word.pronunciations[0])
    return () if CATCH_ALL in phones else phones


def spoken_labels(utterance: Utterance, units: str) -> list[str]:
    """What a recogniser of `words` or `phones` should say."""
    if units == "phones":
        return [each.label for each in utterance.phones if class_of(each.label) != SILENCE]
    words: Iterable[Word | Span] = utterance.words or words_of(utterance.transcript, Lexicon())
    return [each.label.lower() for each in words]


def _read(token: str, lexicon: Lexicon, guess: bool) -> Iterator[Word]:
    if own := lexicon.exact(token):
        yield Word(
            token if token in lexicon.entries and not token.isupper() else folded(token), tuple(own)
        )
        return
    if re.fullmatch(r"\[.+\]|<.+>|\{.+\}|\+\+.+\+\+", token):
        phones = tuple(token[1:-1].split())
        spelt = token[0] == "[" and phones and (len(phones) > 1 or as_english(phones[0]))
        yield Word(token, (phones if spelt else (CATCH_ALL,),))
        return
    bare = _trimmed(folded(token))
    if lexicon.english and token in _SYMBOLS:
        bare = _SYMBOLS[token]
    # A sentence's last full stop is not an abbreviation's, and a closing quote is not an elision.
    forms = [folded(token).rstrip(',.;!?"”)'), bare + "." * ("." in bare), bare]
    forms = [
        form for form in forms if form == bare or lexicon.exact(form) or "." in bare or "'" in form
    ]
    if known := next((form for form in forms if bare and lexicon[form]), ""):
        yield Word(known, tuple(lexicon[known]))
    elif lexicon.english and (
        number := _NUMBER.fullmatch(re.sub(r"^[^\w$£€]+|[^\w%]+$", "", folded(token)))
    ):
        yield from words_of(_spoken(*number.groups("")), lexicon)
    elif (
        len(parts := re.findall(r"\d+|(?:[^\W\d_]|['\u0300-\u036f])+", bare)) > 1
        and lexicon.english
    ) or len(parts := re.split(r"[-–—/]+", bare)) > 1:
        yield from words_of(
            " ".join(parts),
            lexicon,
            guess=guess,
        )
    elif bare:
        found = _guess(token, bare, lexicon) if guess and lexicon.english else []
        yield Word(bare, tuple(found), GUESSED) if found else Word(bare, ((CATCH_ALL,),), UNKNOWN)


def _trimmed(token: str) -> str:
    return token.strip("".join(c for c in token if unicodedata.category(c)[0] in "PSC"))


def _spoken(currency: str, whole: str, fraction: str, ending: str) -> str:
    from num2words import num2words

    number = int(whole.replace(",", ""))
    if whole.startswith("0") and len(whole) > 1:
        text = " ".join(num2words(int(digit)) for digit in whole if digit != ",")
    elif ending in ("st", "nd", "rd", "th"):
        text = num2words(number, to="ordinal")
    else:
        year = len(whole) == 4 and 1100 <= number < 2100 and not (currency or fraction)
        text = num2words(number, to="year" if year else "cardinal")
    text = text.replace("-", " ")
    if ending in ("s", "'s"):
        text = re.sub("y$", "ie", text) + "s"
    if currency:
        cents = f" {num2words(int(fraction[1:]))}" if fraction.strip(".0") else ""
        return f"{text} {_CURRENCIES[currency]}{'s' * (number != 1)}{cents}"
    digits = [num2words(int(digit)) for digit in fraction[1:]]
    return " ".join([text, *["point"] * bool(digits), *digits, *["percent"] * (ending == "%")])


def _guess(token: str, word: str, lexicon: Lexicon) -> list[Pronunciation]:
    plain = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
    if not plain.replace("'", "").isalpha() or len(plain) > _LONGEST_GUESS:
        return []
    found = _derived(plain, lexicon, depth=2)[:2]
    if (token.isupper() and len(plain) <= 4) or not re.search("[aeiouy]", plain):
        found.append(tuple(p for letter in plain if letter != "'" for p in lexicon[letter][-1]))
    return found


def _derived(word: str, lexicon: Lexicon, depth: int) -> list[Pronunciation]:
    """From known words with regular affixes, or two known words run together."""
    if (known := lexicon[word]) or not depth:
        return known
    for ending in ("'s", "s'", "s", "es", "ed", "'d", *_AFFIXES):
        stem = word.removesuffix(ending)
        for form in (stem, stem + "e", re.sub("i$", "y", stem), re.sub(r"(.)\1$", r"\1", stem)):
            if stem != word and len(form) > 2 and (stems := _derived(form, lexicon, depth - 1)):
                return [(*phones, *_ending(ending, phones[-1]).split()) for phones in stems]
    for prefix, phones in _PREFIXES.items():
        if word.startswith(prefix) and len(word) > 5 and (rest := lexicon[word[len(prefix) :]]):
            return [(*phones.split(), *each) for each in rest]
    for cut in sorted(range(3, len(word) - 2), key=lambda cut: abs(2 * cut - len(word))):
        if (first := lexicon[word[:cut]]) and (second := lexicon[word[cut:]]):
            return [first[0] + second[0]]
    return []


def _ending(ending: str, last: str) -> str:
    if ending in _AFFIXES:
        return _AFFIXES[ending]
    if ending.endswith("d"):
        return "IH D" if last in ("T", "D") else "T" if last in _VOICELESS else "D"
    return "IH Z" if last in _SIBILANTS else "S" if last in _VOICELESS else "Z"
