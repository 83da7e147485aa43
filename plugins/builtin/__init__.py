"""The model `builtin`. README.md beside this file is its card."""
