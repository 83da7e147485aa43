"""Presets and grade scales."""
