"""Word errors, by the least number of edits."""

from collections import Counter
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein


def edits(reference: Sequence[str], found: Sequence[str]) -> tuple[int, int, int]:
    """Substitutions, deletions and insertions."""
    counts = Counter(each.tag for each in Levenshtein.editops(reference, found))
    return counts["replace"], counts["delete"], counts["insert"]


def matched_pairs(reference: Sequence[str], found: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the labels that the least edits leave unchanged."""
    blocks = Levenshtein.editops(reference, found).as_matching_blocks()
    return [(block.a + step, block.b + step) for block in blocks for step in range(block.size)]
