"""A small renderer of pipes with known defects, for the demo and for tests."""
