"""The ways to say each written word of a transcript."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from phonotrace.alignment import dictionary, english_forms, guessing, numerals, orthography
from phonotrace.alignment.lexicon import (
    CATCH_ALL,
    Lexicon,
    Pronunciation,
    as_english,
    folded,
    is_english_vowel,
    with_plain_apostrophes,
)

# Why a word's phones are not simply those that a lexicon lists for what was written.
GUESSED = "guessed"  # from its spelling, or from the words that it is made of
UNKNOWN = "unknown"  # it has the catch-all
EXPANDED = "expanded"  # part of one way to say a number, a sign or an abbreviation
FRAGMENT = "fragment"  # a word that was broken off
COMMENT = "comment"  # a noise or a remark, which has the catch-all

# Longer runs of characters are not words, and are not taken apart.
_LONGEST_WORD = 100
_MARKS_AS_LETTERS = ":'^_*·"
_LONGEST_INITIALISM = 5
# A speaker who breaks off may say a filler or two before trying the word again.
_RESTART_WITHIN = 3


@dataclass(frozen=True)
class Word:
    label: str
    pronunciations: tuple[Pronunciation, ...]
    doubt: str = ""  # one of the reasons above; empty if the word is listed
    log_priors: tuple[float, ...] = ()  # for each pronunciation; empty if they are equally likely


# One way to say a written token, such as "two thousand five" for `2005`.
Reading = tuple[Word, ...]
# A written token's readings, the likeliest first. The audio chooses among them.
Token = tuple[Reading, ...]


def caught(label: str, doubt: str) -> Word:
    """A word whose only phone is the catch-all."""
    return Word(label, ((CATCH_ALL,),), doubt)


def token_of(*words: Word | None) -> Token:
    """A token with a reading for each of the words."""
    return tuple((word,) for word in words if word)


def is_letter(word: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z]\.?", word))


@dataclass(frozen=True)
class Reader:
    """Reads text that has no comments in it."""

    lexicon: Lexicon
    guess: bool
    # Only where the rest is in lower case do capitals suggest that `US` is spelt out.
    has_lower_case: bool
    # An `a` that is the whole transcript is the letter.
    is_one_word: bool

    def tokens(self, text: str) -> list[Token]:
        written = orthography.written_words(text)
        if self.lexicon.english:
            written = _with_scales_joined(written)
        tokens: list[Token] = []
        for index, each in enumerate(written):
            around = written[max(index - 1, 0) : index + 2]
            following = written[index + 1 : index + 1 + _RESTART_WITHIN]
            own = self._in_context(each, written[index - 1] if index else "", following)
            if own is None:
                own = self._read(each, following)
            if (
                _is_letter_a(each, around, is_alone=self.is_one_word)
                and self.lexicon.english
                and not self.lexicon.headword("a")
            ):
                own = [token_of(Word("a", tuple(self._spelt("a"))))]
            tokens += own
        return tokens

    def listed(self, word: str) -> Word | None:
        """The word, if the user's lexicon or the English dictionary has it."""
        headword = self.lexicon.headword(word)
        variants = self.lexicon.variants(word)
        if self.lexicon.english and not headword and (own := english_forms.informal(folded(word))):
            variants = dict.fromkeys(map(self.lexicon.as_written_out, own), 0.0)
        if not variants:
            return None
        keeps_case = headword == word and not word.isupper()
        log_priors = tuple(variants.values()) if len(set(variants.values())) > 1 else ()
        label = word if keeps_case else self.lexicon.lower(word)
        return Word(label, tuple(variants), "", log_priors)

    def _in_context(self, written: str, before: str, following: list[str]) -> list[Token] | None:
        """English signs and numbers whose reading depends on their neighbours."""
        if not self.lexicon.english or self.lexicon.headword(written):
            return None
        before_number = bool(following) and following[0][0].isdigit()
        # Elsewhere, `=` joins two turns, `+` marks a pause and `@` is a pulse of laughter.
        if written in ("=", "+", "@") and not before_number:
            sign = self._expanded([english_forms.SIGNS[written]])
            return [] if written == "=" else [sign + token_of(caught(written, COMMENT))]
        if written in english_forms.SIGNS:
            return [self._expanded([english_forms.SIGNS[written]])]
        if written.lower() == "no." and before_number:
            return [self._expanded(["number"]) + token_of(self.listed("no"))]
        month = before.lower().rstrip(".")
        if len(month) >= 3 and any(each.startswith(month) for each in english_forms.MONTHS):
            return self._number(written, after_month=True)
        return None

    def _read(self, written: str, following: list[str]) -> list[Token]:
        if self.lexicon.headword(written):
            return [token_of(self.listed(written))]
        text = orthography.without_codes(with_plain_apostrophes(written))
        opening, core, closing = orthography.stripped(text)
        if not core:
            return []
        if self.lexicon.english and (number := self._number(text)):
            return number
        if self._is_broken_off(opening, core, closing):
            return [token_of(self._fragment(core, following))]
        for form in orthography.trimmed_forms(opening, core, closing):
            if form != core and self.lexicon.headword(form):
                return [token_of(self.listed(form))]
        if len(core) > _LONGEST_WORD and not orthography.is_unspaced(core):
            return [token_of(caught(folded(core), UNKNOWN))]
        if self.lexicon.english:
            known = self._english(opening, core, closing)
        else:
            known = token_of(self.listed(core))
        if known:
            return [known]
        return self._in_parts(core, closing, following) or [self._unlisted(core, closing)]

    def _number(self, text: str, *, after_month: bool = False) -> list[Token] | None:
        opening, core, closing = orthography.stripped(text)
        if not any(map(str.isnumeric, core)):
            return None
        sign = re.sub(f"[^-−.{numerals.SYMBOLS}]|\\.{{2,}}|-{{2,}}", "", opening).lstrip("°")
        unit = closing[:1] if closing[:1] in numerals.SYMBOLS else ""
        if self.lexicon.headword(sign + core + unit):
            return [token_of(self.listed(sign + core + unit))]
        forms = numerals.spoken_forms(folded(sign + core + unit), after_month=after_month)
        return [self._expanded(forms)] if forms else None

    def _expanded(self, forms: Iterable[str]) -> Token:
        readings = ([self._pronounced(word) for word in form.split()] for form in forms)
        return tuple(
            tuple(replace(word, doubt=word.doubt or EXPANDED) for word in reading)
            for reading in readings
        )

    def _pronounced(self, word: str) -> Word:
        return self.listed(word) or self._unlisted(word, "")[0][0]

    def _english(self, opening: str, core: str, closing: str) -> Token:
        """The readings of a word that the dictionary has, in full or shortened."""
        word = folded(core)
        # A sentence's last full stop is not an abbreviation's, unless the word has others.
        forms = [f"{core}."] if "." in core else []
        if opening.endswith("'"):
            forms.append(f"'{core}")
        if closing.startswith("'"):
            forms.append(f"{core}'")
        listed = next(filter(None, map(self.listed, [*forms, core])), None)
        if self.lexicon.headword(core):
            return token_of(self.listed(core))
        if listed and listed.label.endswith("s'") and (plural := self.listed(core)):
            # The dictionary's `mothers'` and `fathers'` have TH for DH.
            variants = dict.fromkeys(plural.pronunciations + listed.pronunciations)
            return token_of(replace(listed, pronunciations=tuple(variants)))
        dropped = self._derived(word, english_forms.with_dropped_g(word, self.lexicon.__getitem__))
        if dropped:
            is_elided = closing.startswith("'") and not opening.endswith("'")
            return _with_dropped_g(listed, dropped, has_apostrophe=is_elided)
        expanded = self._expanded(english_forms.expansions(word, has_stop=closing.startswith(".")))
        spelt = self._spelt(word)
        if not listed and re.fullmatch(r"([a-z]{1,2}\.)+[a-z]", word):
            return token_of(Word(f"{word}.", tuple(spelt), EXPANDED)) + expanded
        may_be_spelt = self.has_lower_case and re.fullmatch("[A-Z]{2,4}", core)
        if listed and may_be_spelt and spelt[0] not in listed.pronunciations:
            expanded += token_of(Word(word, tuple(spelt), EXPANDED))
        return token_of(listed) + expanded

    def _spelt(self, word: str) -> list[Pronunciation]:
        names = dictionary.letter_names(word)
        return [self.lexicon.as_written_out(names)] if names else []

    def _derived(self, label: str, found: list[Pronunciation]) -> Word | None:
        distinct = tuple(dict.fromkeys(self.lexicon.as_written_out(each) for each in found))
        return Word(label, distinct, GUESSED) if distinct else None

    def _is_broken_off(self, opening: str, core: str, closing: str) -> bool:
        if not orthography.is_spelt_plainly(core) or self.lexicon.headword(f"{core}-"):
            return False
        if opening.endswith(("&+", "&")) or re.match(r"-(?!-)", closing):
            return True
        # A longer dash may follow a whole word, where the sentence is what was broken off.
        has_dash = closing.startswith(("--", "—", "–"))
        return has_dash and not (self._is_whole_word(core) or orthography.is_unspaced(core))

    def _is_whole_word(self, word: str) -> bool:
        """The English dictionary also lists letters and abbreviations, which do not count."""
        if self.lexicon.english and not re.search("(?i)[aeiouy].|.[aeiouy]|^[ai]$|[hm]m", word):
            return False
        return bool(self.listed(word))

    def _fragment(self, core: str, following: list[str]) -> Word:
        fragment = self.lexicon.lower(core)
        restarts = (self.listed(orthography.stripped(each)[1]) for each in following)
        restart = next((w for w in restarts if w and folded(w.label).startswith(fragment)), None)
        completions = list(restart.pronunciations) if restart else []
        whole = self._pronounced(core).pronunciations if self._is_whole_word(core) else ()
        if whole and restart and folded(restart.label) == fragment:
            found = completions
        elif len(fragment) == 1 and completions:
            found = [phones[:1] for phones in completions]
        else:
            found = []
            if self.guess:
                found = guessing.fragment_sounds(fragment, completions, self.lexicon)
            if not (found and completions):
                found = [*whole, *found]
        label = f"{fragment}-"
        return (
            Word(label, tuple(dict.fromkeys(found)), FRAGMENT) if found else caught(label, FRAGMENT)
        )

    def _in_parts(self, core: str, closing: str, following: list[str]) -> list[Token]:
        """A written word that is really several, or one with marks inside; else nothing."""
        alphabet = "" if self.lexicon.english else self.lexicon.alphabet
        # A language may spell with a colon, say, but its hyphens still join words.
        letters = {each for each in core if each in alphabet and each in _MARKS_AS_LETTERS}
        parts = orthography.split(core, letters, at_digits=self.lexicon.english)
        joined = orthography.without_prosody(core, letters)
        if joined != core and not re.search(r"\d", core):
            words = [part for part, _ in parts]
            if self.listed(joined) or not all(map(self._is_whole_word, words)):
                return self._read(joined + closing, following)
        if len(parts) == 1:
            if orthography.is_unspaced(core):
                words = orthography.segmented(core, self.lexicon.entries)
                return [token_of(self._pronounced(word)) for word in words]
            return self._with_clitics(core)
        tokens = []
        for index, (part, separator) in enumerate(parts):
            later = [each for each, _ in parts[index + 1 : index + 1 + _RESTART_WITHIN]]
            if index and parts[index - 1][1] == "-" and self.lexicon.headword(f"-{part}"):
                tokens.append(token_of(self.listed(f"-{part}")))
            elif not later:
                tokens += self._read(part + closing, following)
            elif self.lexicon.headword(part + separator):
                tokens.append(token_of(self.listed(part + separator)))
            elif separator == "-" and self._is_stutter(part, later[0]):
                tokens.append(token_of(self._fragment(part, later), self.listed(part)))
            else:
                tokens += self._read(part + (separator if separator != "-" else ""), later)
                if separator == "&" and self.lexicon.english:
                    tokens.append(self._expanded(["and"]))
        return tokens

    def _is_stutter(self, part: str, next_part: str) -> bool:
        return (
            orthography.is_spelt_plainly(part)
            and folded(next_part).startswith(folded(part))
            and not self._is_whole_word(part)
        )

    def _with_clitics(self, core: str) -> list[Token]:
        """`l'eau` as the entries `l'` and `eau`. English clitics change with their host instead."""
        for match in re.finditer("'", core):
            for cut in (match.end(), match.start()):
                first, second = core[:cut], core[cut:]
                clitic = first if cut == match.end() else second
                if self.lexicon.headword(clitic) and not (
                    self.lexicon.english and clitic == second
                ):
                    return self._read(first, []) + self._read(second, [])
        return []

    def _unlisted(self, core: str, closing: str) -> Token:
        mark = closing[:1]
        if self.lexicon.english:
            core += mark if mark == "'" and folded(core).endswith("in") else ""
        elif mark in self.lexicon.alphabet and mark in _MARKS_AS_LETTERS:
            core += mark
        label = self.lexicon.lower(core)
        found = []
        if self.guess and self.lexicon.english:
            found = self._english_guesses(core)
        elif self.guess:
            found = guessing.guessed(label, self.lexicon)
        return token_of(self._derived(label, found) or caught(label, UNKNOWN))

    def _english_guesses(self, written: str) -> list[Pronunciation]:
        word = english_forms.in_english_letters(folded(written))
        for form in english_forms.undrawn(word):
            if listed := self.listed(form):
                return list(listed.pronunciations)
        if not re.fullmatch("[a-z']+", word):
            return []

        def host(form: str) -> list[Pronunciation]:
            return self._english_guesses(form.upper() if written.startswith(form.upper()) else form)

        if re.fullmatch("[A-Z]{2,}s", written):
            word = f"{word[:-1]}'s"
        if found := english_forms.with_clitic(word, host):
            return found
        if word.endswith("in'") and (found := english_forms.with_dropped_g(word, host)):
            return found
        spelt = self._spelt(word)
        if spelt and len(word) <= _LONGEST_INITIALISM and not re.search("[aeiouy]", word):
            return spelt
        found = guessing.guessed(english_forms.undrawn(word)[0], self.lexicon)
        if written.isupper() and len(word) <= _LONGEST_INITIALISM:
            return spelt + found if len(word) <= 3 else found + spelt
        return found


def _with_dropped_g(listed: Word | None, dropped: Word, *, has_apostrophe: bool) -> Token:
    """The dictionary's `goin` and `comin` are surnames, and its `robin` is no form of `robe`."""
    if has_apostrophe:
        if listed and listed.label.endswith("'"):
            variants = dict.fromkeys(dropped.pronunciations + listed.pronunciations)
            return token_of(replace(listed, pronunciations=tuple(variants)))
        return token_of(replace(dropped, label=f"{dropped.label}'"))
    if not listed:
        return token_of(dropped)
    own, derived = ([as_english(p) for p in word.pronunciations[0]] for word in (listed, dropped))
    if own[:-2] == derived[:-2]:
        return token_of(listed)
    if sum(map(is_english_vowel, own)) < sum(map(is_english_vowel, derived)):
        return token_of(dropped, listed)
    return token_of(listed, dropped)


def _with_scales_joined(written: list[str]) -> list[str]:
    """`$1.5 million` is one token, since its words are said in another order."""
    joined: list[str] = []
    for each in written:
        is_scale = orthography.stripped(each)[1].lower() in numerals.SCALE_WORDS
        if is_scale and joined and re.search(r"[$£€¥][\d.,]*\d$", joined[-1]):
            joined[-1] += each
        else:
            joined.append(each)
    return joined


def _is_letter_a(written: str, around: list[str], *, is_alone: bool) -> bool:
    """Whether this is the letter a: alone, or beside another letter in the same case."""
    if written.strip(".,;:!?\"'“”‘’").lower() != "a":
        return False
    letters = [each.strip(".,;:!?\"'“”‘’") for each in around]
    return is_alone or any(
        is_letter(each) and each not in "aAiI" and each.isupper() == written.isupper()
        for each in letters
    )
