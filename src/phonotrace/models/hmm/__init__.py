"""Gaussian mixtures, state graphs and the passes over them."""
