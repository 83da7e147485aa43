"""Finds the reader for a path, and opens the data set."""
