"""From labelled frames to a checkpoint, and on to a bundle."""
