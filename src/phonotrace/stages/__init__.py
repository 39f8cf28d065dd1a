"""One read, compute, write module a stage."""
