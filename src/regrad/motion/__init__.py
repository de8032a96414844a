"""Collision checking, kinematics and planning. Nothing here moves a robot."""
