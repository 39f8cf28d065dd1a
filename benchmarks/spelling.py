"""Pronunciations from spelling, tested on a seeded 5% of the English dictionary."""

import random

from phonotrace.alignment import dictionary
from phonotrace.alignment.spelling.model import SpellingModel, phone_errors


def main():
    entries = list(dictionary.entries())
    random.Random(0).shuffle(entries)
    held_out = entries[: len(entries) // 20]
    training = entries[len(held_out) :]
    for size in (len(training), 20_000, 2000, 200):
        model = SpellingModel.fit(training[:size], stress=True)
        refused = sum(not model.guesses(word) for word, _ in held_out)
        plain, stressed = (phone_errors(model, held_out, stress=each) for each in (False, True))
        print(
            f"trained on {size} words: {plain.errors / plain.phones:.2%} phone errors, "
            f"{stressed.errors / stressed.phones:.2%} with stress; "
            f"{refused} of {len(held_out)} words got no guess",
            flush=True,
        )
