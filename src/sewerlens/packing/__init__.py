"""From a trained network to a bundle: everything that needs torch or data happens here."""

from sewerlens.core.privacy import opt_out_of_telemetry

opt_out_of_telemetry()
