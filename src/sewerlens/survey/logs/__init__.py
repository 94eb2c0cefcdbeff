"""The operator's own log of a survey: from files, or from captions in the picture."""
