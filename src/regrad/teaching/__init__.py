"""Showing grasps with a hand-held tool, for the Grasp Configuration Network to learn from."""
