"""The Triton that a command starts for itself when it is given no server."""
