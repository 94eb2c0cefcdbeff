"""What inspectors decided, and the training data that follows from it."""
