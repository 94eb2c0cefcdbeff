"""How far along the pipe the camera was: from the burnt-in counter, or from a log."""
