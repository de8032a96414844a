"""What to pick next, and the loop that looks, plans, picks and checks."""
