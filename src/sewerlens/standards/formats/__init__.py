"""The exchange formats: one module for each, all reading into and writing from `Log`."""
