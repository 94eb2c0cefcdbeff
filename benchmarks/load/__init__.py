"""The parts of the Locust files."""
