"""Estimators on arrays, in scikit-learn's and hmmlearn's conventions.

Shapes are given by the names of their axes, such as (frame, feature). A *sequence* is the frames of
one utterance, and a *token* is a sequence that holds one word. Durations are in frames, and
logarithms are natural.

A constant that is marked *empirical* is not derived from a theory or a paper. It belongs to the
defaults that were chosen on the corpora of docs/results.md, and other values may do as well.
"""
