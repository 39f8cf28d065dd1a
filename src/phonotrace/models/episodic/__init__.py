"""Models that keep every trace."""
