"""The trade's codes, exchange formats and grading schemes. Nothing here knows of video."""
