"""Metrics of graders and detectors."""
