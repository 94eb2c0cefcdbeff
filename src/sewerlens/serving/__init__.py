"""The ensemble's stages, and the embedded Triton that runs them."""

from sewerlens.core.privacy import opt_out_of_telemetry

opt_out_of_telemetry()
