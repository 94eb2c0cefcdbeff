"""From a bundle to a TensorRT plan."""
