"""Triton's entry point for this stage. `sewerlens export` wrote this file."""

from sewerlens.serving.stages.preprocess import TritonPythonModel

__all__ = ["TritonPythonModel"]
