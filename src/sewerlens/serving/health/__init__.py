"""Tells a dead or hung stage from a busy one, which Triton does not."""
