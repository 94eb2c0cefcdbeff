"""What every other layer shares: detections, images, NMS, bundles and errors."""
