"""Built-in plugins of the group `lcl.detectors`."""
