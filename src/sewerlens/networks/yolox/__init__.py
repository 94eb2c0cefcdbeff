"""YOLOX (Ge et al., 2021). Attribute names match its checkpoints, so that they load as they are."""
