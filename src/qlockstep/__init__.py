"""A fast quantum circuit simulator that gives the same bits on every machine."""
