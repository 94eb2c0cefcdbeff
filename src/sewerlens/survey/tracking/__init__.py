"""From the detections of a scan to observations."""
