"""Detection and evaluation, as clients of Triton."""
