"""An arm as data."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveFloat

from regrad.core.settings import Settings
from regrad.robots.catalogue import find


class Arm(Settings):
    format: Literal[1]
    urdf: Path
    """Kinematics, collision shapes, and the limits of position, speed and effort."""
    flange: str
    """The link that carries the gripper; its z points outward."""
    max_acceleration: PositiveFloat
    """rad/s², for every joint."""

    @classmethod
    def load(cls, name: str | Path, folder: Path = Path()) -> "Arm":
        path = find("arm", name, folder)
        arm = cls.read(path)
        return arm.model_copy(update={"urdf": path.parent / arm.urdf})
