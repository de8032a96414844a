"""Examples, losses and the trainer for each model."""
