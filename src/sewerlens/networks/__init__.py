"""The detectors, in PyTorch. Only training and packing import them."""
