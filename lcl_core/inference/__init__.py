"""Trained detectors and graders, joined with their plugins and ready to apply."""
