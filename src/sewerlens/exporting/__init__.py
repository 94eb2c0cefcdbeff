"""From bundles to a Triton model repository, without torch or data."""
