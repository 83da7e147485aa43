"""The `lcl` command."""
