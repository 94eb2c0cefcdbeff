"""Code that runs inside Triton's Python backend, one process for each instance."""
