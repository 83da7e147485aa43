"""Pretraining: a sampler, views and an objective, as a task for the loop."""
