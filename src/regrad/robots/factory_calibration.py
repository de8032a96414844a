"""A Universal Robots arm's own dimensions, as `ur_calibration` reads them from its controller."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import ConfigDict

from regrad.core.errors import InputError
from regrad.core.poses import from_rpy
from regrad.core.settings import Settings
from regrad.robots.model import Model

MAX_DIFFERENCE = 0.02  # m or rad from the nominal arm; real ones differ by a few millimetres
T_ROOT_CONTROLLER = from_rpy((0, 0, 0), (0, 0, np.pi))


class _Origin(Settings):
    x: float
    y: float
    z: float
    roll: float
    pitch: float
    yaw: float


class _Joints(Settings):
    model_config = ConfigDict(extra="ignore")
    shoulder: _Origin
    upper_arm: _Origin
    forearm: _Origin
    wrist_1: _Origin
    wrist_2: _Origin
    wrist_3: _Origin


class _File(Settings):
    kinematics: _Joints


def calibrated(nominal: Model, path: Path) -> Model:
    origins = {f"{name}_link": at for name, at in _File.read(path).kinematics}
    if not set(origins) <= {link.name for link in nominal.links}:
        raise InputError(f"{path} is for a Universal Robots arm, and this arm's links have other names")
    links = []
    for link in nominal.links:
        if at := origins.get(link.name):
            pose = from_rpy((at.x, at.y, at.z), (at.roll, at.pitch, at.yaw))
            # The vendor's URDF turns the base in a link of its own, and this project's does so in the first joint.
            forms = (pose, T_ROOT_CONTROLLER @ pose)
            near = [form for form in forms if np.abs(form - link.joint.T_parent_joint).max() < MAX_DIFFERENCE]
            if not near:
                raise InputError(f"{path} is for another model of arm: its {link.name} is elsewhere")
            link = replace(link, joint=replace(link.joint, T_parent_joint=near[0]))
        links.append(link)
    return Model(tuple(links))
