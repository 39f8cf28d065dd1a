"""The ways in which English speakers say numbers, money, times and symbols."""

import re
from collections.abc import Iterable
from itertools import product

_WHOLE = r"(?:\d{1,3}(?:,\d{3}){1,4}|\d{1,15})"
_AMOUNT = rf"(?:{_WHOLE}(?:\.\d{{1,15}})?|\.\d{{1,15}})"
_CURRENCIES = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
    "€": ("euro", "euros", "cent", "cents"),
    "¥": ("yen", "yen", "sen", "sen"),
}
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
SCALE_WORDS = ("hundred", "thousand", "million", "billion", "trillion")
_UNITS = {"%": ("percent", "percent"), "°": ("degree", "degrees"), "¢": ("cent", "cents")}
_FRACTIONS = {"½": "1/2", "⅓": "1/3", "⅔": "2/3", "¼": "1/4", "¾": "3/4"}
SYMBOLS = "#" + "".join([*_CURRENCIES, *_UNITS])
_MOST_READINGS = 8


def spoken_forms(written: str, *, after_month: bool = False) -> list[str]:
    """Each way to say a number in lower case, the likeliest first; none if it is not one.

    Examples
    --------
    >>> spoken_forms("2005")[:3]
    ['two thousand five', 'two thousand and five', 'twenty oh five']
    """
    forms = _forms(written)
    if after_month and re.fullmatch(r"[12]?\d|3[01]", written):
        day = _words(int(written), "ordinal")
        forms = [day, f"the {day}", *forms]
    return list(dict.fromkeys(" ".join(form.split()) for form in forms))[:_MOST_READINGS]


def _forms(text: str) -> list[str]:
    scales = "|".join([*SCALE_WORDS, *_SCALES])
    if re.fullmatch(_AMOUNT, text):
        return _amount(text)
    if match := re.fullmatch(rf"([$£€¥])({_AMOUNT}) ?({scales})?", text):
        return _money(*match.groups(""))
    if match := re.fullmatch(rf"({_AMOUNT})([$£€¥])", text):
        return _money(match[2], match[1], "")
    if match := re.fullmatch(rf"({_AMOUNT})([%°¢])", text):
        return _joined(_quantity(match[1]), [_UNITS[match[2]][match[1] != "1"]])
    if match := re.fullmatch(rf"({_WHOLE})(?:st|nd|rd|th)", text):
        return _with_and_without_and(_words(_value(match[1]), "ordinal"))
    if match := re.fullmatch(rf"({_WHOLE})'?s", text):
        return [_plural(form) for form in _amount(match[1])[:2]]
    if match := re.fullmatch(r"([01]?\d|2[0-4]):([0-5]\d)", text):
        return _time(int(match[1]), int(match[2]))
    if match := re.fullmatch(rf"({_WHOLE})?([½⅓⅔¼¾])", text):
        fractions = _forms(_FRACTIONS[match[2]])[:2]
        return _joined(_quantity(match[1]), ["and"], fractions) if match[1] else fractions
    if match := re.fullmatch(r"(\d{1,2})/(\d{1,2})", text):
        return _fraction(int(match[1]), int(match[2]))
    if match := re.fullmatch(rf"#({_WHOLE})", text):
        return _joined(["number", ""], _amount(match[1]))
    if match := re.fullmatch(rf"[-−]({_AMOUNT}[%°]?)", text):
        return _joined(["minus", "negative", ""], _forms(match[1]))
    if re.fullmatch(r"(\d{3}-){1,2}\d{4}|\d{16,40}", text):
        return _digits(text)
    if match := re.fullmatch(r"([^-–]{1,20})[-–]([^-–]{1,20})", text):
        return _joined(_forms(match[1])[:2], ["to", ""], _forms(match[2])[:2])
    return []


def _amount(text: str) -> list[str]:
    """A bare number, which may also be a year, a house number or a code."""
    if "." in text or "," in text:
        return _quantity(text)
    number = int(text)
    if number == 0 or text[0] == "0":
        return _digits(text)
    if len(text) == 4 and 1100 <= number < 2100 and not 2000 <= number < 2010:
        return [*_in_pairs(number), *_quantity(text), *_digits(text)]
    return [*_quantity(text), *_in_pairs(number), *(_digits(text) if number >= 100 else [])]


def _quantity(text: str) -> list[str]:
    whole, _, decimals = text.partition(".")
    number = _value(whole)
    if decimals:
        wholes = _quantity(whole)[:2] if number else ["zero", "", "oh"] if whole else ["", "zero"]
        return _joined(wholes, ["point"], _digits(decimals))
    forms = _with_and_without_and(_words(number))
    forms += [re.sub("^one ", "a ", form) for form in forms]
    if 1100 <= number < 10_000 and number // 100 % 10:
        rest = _words(number % 100) if number % 100 else ""
        forms.append(f"{_words(number // 100)} hundred {rest}")
    return list(dict.fromkeys(forms))


def _in_pairs(number: int) -> list[str]:
    """As in `nineteen oh five`."""
    if not 100 <= number < 10_000 or number % 1000 == 0:
        return []
    return [f"{_words(number // 100)} {_last_pair(number % 100) or 'hundred'}"]


def _last_pair(number: int) -> str:
    if number == 0:
        return ""
    return _words(number) if number >= 10 else f"oh {_words(number)}"


def _digits(text: str) -> list[str]:
    said = " ".join(_words(int(digit)) for digit in text if digit.isdigit())
    return list(dict.fromkeys([said, said.replace("zero", "oh")]))


def _money(symbol: str, amount: str, scale: str) -> list[str]:
    unit, units, coin, coins = _CURRENCIES[symbol]
    whole, _, decimals = amount.partition(".")
    if scale or len(decimals) > 2:
        numbers = _quantity(amount) + (["a"] if amount == "1" else [])
        return _joined(numbers, [_SCALES.get(scale, scale)], [units, ""])
    number = _value(whole)
    cents = int(decimals.ljust(2, "0"))
    change = f"{_words(cents)} {coin if cents == 1 else coins}"
    if cents and not number:
        return [change]
    numbers = [*_quantity(whole or "0"), *_in_pairs(number)]
    named = [f"one {unit}", f"a {unit}"] if number == 1 else _joined(numbers, [units])
    if not cents:
        return named + numbers[:2]
    endings = [_words(cents), f"and {change}", change]
    return [*_joined(named[:2], endings), f"{numbers[0]} {_last_pair(cents)}"]


def _time(hour: int, minute: int) -> list[str]:
    on_dial = _words((hour - 1) % 12 + 1)
    hours = [_words(hour), on_dial]
    if minute == 0:
        return [f"{on_dial} o'clock", *hours, *([f"{hours[0]} hundred"] if hour > 12 else [])]
    idioms = {
        15: [f"quarter past {on_dial}", f"quarter after {on_dial}"],
        30: [f"half past {on_dial}"],
        45: [f"quarter to {_words(hour % 12 + 1)}"],
    }
    return _joined(hours, [_last_pair(minute)]) + idioms.get(minute, [])


def _fraction(above: int, below: int) -> list[str]:
    """It may also be a date, or a pair such as 24/7."""
    pair = f"{_words(above)} {_words(below)}"
    if not 0 < above < below <= 10:
        return [pair]
    names = {2: ["half"], 4: ["quarter", "fourth"]}.get(below, [_words(below, "ordinal")])
    if above == 1:
        return [*_joined(["a", "one"], names), names[0], pair]
    return [*_joined([_words(above)], map(_plural, names)), pair]


def _plural(form: str) -> str:
    return re.sub("x$", "xe", re.sub("y$", "ie", form)) + "s"


def _with_and_without_and(form: str) -> list[str]:
    return [form.replace(" and ", " "), form]


def _joined(*choices: Iterable[str]) -> list[str]:
    return [" ".join(each) for each in product(*choices)]


def _value(whole: str) -> int:
    return int(whole.replace(",", "") or 0)


def _words(number: int, kind: str = "cardinal") -> str:
    from num2words import num2words

    return str(num2words(number, to=kind)).replace("-", " ").replace(",", "")
