"""Perception by geometry alone. It needs no weights, and is the baseline for the learned models."""
