"""The temporal episodic model."""
