"""Hierarchical Temporal Memory, as George & Jaros (Numenta, 2007) define it."""
