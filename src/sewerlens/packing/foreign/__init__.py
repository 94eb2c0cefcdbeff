"""YOLOX models that were trained elsewhere, brought into this project's own network."""
