"""Measuring the running nodes, in simulation."""
