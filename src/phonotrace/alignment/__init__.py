"""Forced alignment and decoding of connected speech."""
