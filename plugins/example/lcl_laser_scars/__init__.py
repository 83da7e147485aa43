"""Laser scars as a lesion for LCL."""
