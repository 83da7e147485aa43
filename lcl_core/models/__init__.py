"""Encoders, graders and detectors, and the folders that hold them."""
