"""One module for each command: the functions that `lcl_core` offers."""
