"""Shows how SewerLens fares under bad input, overload and faults. See docs/reliability.md."""
