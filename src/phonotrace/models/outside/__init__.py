"""Models from outside phonotrace, which a config names as `kind: package.module:Class`."""
