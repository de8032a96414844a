"""Arms, grippers and cells as data."""
