"""MMDetection as a detector plugin."""
