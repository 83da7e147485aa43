"""Figures of merit for graders and detectors."""
