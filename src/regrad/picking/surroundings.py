"""What the loop knows of the space around the robot: the pile as last seen, and all that it has set down."""

from dataclasses import replace

import numpy as np

from regrad.core.arrays import Array
from regrad.core.frame import Frame
from regrad.motion.obstacles import UNSEEN_HEIGHT, Obstacles
from regrad.robots.cell import CellFile

MAP_BORDER = 0.3  # m around the workspace and the drop zones


class Surroundings:
    def __init__(self, config: CellFile, foot_radius: float = 0.0) -> None:
        self._config, self._foot = config, foot_radius
        self._empty = Obstacles.empty(config.table_height, *config.extent(MAP_BORDER), config.fixed_obstacles)
        self.zones_emptied()
        self.forget_pile()

    def zones_emptied(self) -> None:
        self._placed = self._empty

    def forget_pile(self) -> None:
        """Until the next look, the workspace may be full."""
        self._seen, self._has_looked = self._empty.with_solid(self._config.workspace.corners), False

    def see(self, frame: Frame, robot: Array) -> None:
        if not self._has_looked:
            self._seen = replace(self._seen, heights=np.minimum(self._seen.heights, UNSEEN_HEIGHT))
        self._seen, self._has_looked = self._seen.with_frame(frame, self._config.workspace, robot, self._foot), True

    def see_also(self, points: Array, eye: Array) -> None:
        """Surface that has turned up since the look. It counts until the next."""
        self._seen = self._seen.with_surface(points, eye, self._foot)

    def add(self, points: Array) -> None:
        self._placed = self._placed.with_solid(points)

    @property
    def obstacles(self) -> Obstacles:
        return replace(self._placed, heights=np.maximum(self._placed.heights, self._seen.heights))
