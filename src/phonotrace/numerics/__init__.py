"""Compilation and vector arithmetic shared by the kernels."""
