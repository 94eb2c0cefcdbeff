"""Whole jobs from paths and plain options, for a Python program and for the commands alike."""
