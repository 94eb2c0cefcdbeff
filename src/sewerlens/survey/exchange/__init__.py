"""`convert`, `grade` and `compare`, on reports and exchange files alike."""
