"""Finding the camera's pose with a ChArUco board."""
