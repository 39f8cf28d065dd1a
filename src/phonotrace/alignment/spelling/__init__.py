"""Pronunciations from spelling, by a joint-sequence model that is learned from a lexicon."""
