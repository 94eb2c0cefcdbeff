"""Finds text that is laid over the picture for a while, and reads it as log entries."""
