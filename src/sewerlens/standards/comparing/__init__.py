"""Compares two inspections of one pipe."""
