"""Colour, depth and labels of a scene, by SAPIEN's renderer or by ray casting."""
