"""Built-in plugins of the group `lcl.augmentations`."""
