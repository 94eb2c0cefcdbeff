"""A live camera, watched as it moves."""
