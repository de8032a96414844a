"""An arm as data."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveFloat

from regrad.core.errors import InputError
from regrad.core.settings import Settings
from regrad.robots.catalogue import find


class Arm(Settings):
    format: Literal[1]
    urdf: Path
    """Kinematics, collision shapes, and the limits of position, speed and effort."""
    flange: str = "tool0"
    """The link that carries the gripper; its z points outward."""
    max_acceleration: PositiveFloat = 2.0
    """rad/s², for every joint."""
    kinematics: Path | None = None
    """This very arm's dimensions, from `ur_calibration`."""

    @classmethod
    def load(cls, name: str | Path, folder: Path = Path()) -> "Arm":
        path = find("arm", name, folder)
        if path.suffix.lower() == ".xacro":
            raise InputError(f"{path} is a macro; write its URDF with `xacro {path.name} > arm.urdf`, and name that")
        arm = cls(format=1, urdf=Path(path.name)) if path.suffix.lower() == ".urdf" else cls.read(path)
        return arm.model_copy(
            update={"urdf": path.parent / arm.urdf, "kinematics": arm.kinematics and path.parent / arm.kinematics}
        )
