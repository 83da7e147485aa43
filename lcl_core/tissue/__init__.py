"""Classifying patches of retinal tissue."""
