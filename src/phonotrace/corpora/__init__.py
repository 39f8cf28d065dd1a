"""Corpora as one table of utterances."""
