"""Data sets: what they hold, how they are read, audited, split and stored."""
