"""Frames, scenes, grasps, the support graph, poses and errors."""
