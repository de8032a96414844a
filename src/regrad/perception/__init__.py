"""From a frame to a scene: objects, what rests on what, and grasps."""
