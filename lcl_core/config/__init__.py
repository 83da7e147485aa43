"""Validated YAML configs."""
