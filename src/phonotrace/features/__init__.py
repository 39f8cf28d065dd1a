"""Audio to frames, and the views of them that models compare."""
