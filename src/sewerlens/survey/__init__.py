"""From a survey's footage to an inspector's observations, as a client of Triton."""

from sewerlens.core.privacy import opt_out_of_telemetry

opt_out_of_telemetry()
