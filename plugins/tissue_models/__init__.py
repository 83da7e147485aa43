"""Built-in plugins of the group `lcl.tissue_models`."""
