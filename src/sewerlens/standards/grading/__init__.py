"""Grades pipes from their observations: one module for each scheme."""
