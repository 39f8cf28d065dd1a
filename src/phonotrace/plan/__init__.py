"""From a config to cache keys and jobs, without importing anything numerical."""
