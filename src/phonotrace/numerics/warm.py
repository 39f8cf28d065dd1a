"""Importing this has numba do the set-up that its first kernel would otherwise wait for."""

from numba.core.registry import cpu_target

cpu_target.target_context.refresh()
