"""A gripper's links: from its URDF, or built from its outline."""

from itertools import product

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import InputError
from regrad.robots.gripper import Gripper
from regrad.robots.model import Joint, Link, Model

FINGER_SPEED = 0.06  # m/s
FINGER_MASS, PALM_MASS = 0.05, 0.7


def hand_model(gripper: Gripper) -> Model:
    model = Model.from_urdf(gripper.urdf) if gripper.urdf else _plain_model(gripper)
    if [joint.name for joint in model.driven_joints] != [gripper.joint]:
        raise InputError(f"{gripper.urdf} must have one driven joint, '{gripper.joint}'; any others must mimic it")
    return model


def _plain_model(gripper: Gripper) -> Model:
    """Each finger slides by the joint's position, which is half the gap."""
    if any(abs(point.position - point.gap / 2) > 1e-6 for point in gripper.stroke):
        raise InputError("in a gripper file without a URDF, each position of the stroke must be half its gap")
    if not gripper.is_symmetric:
        raise InputError("a gripper with a tilt, an offset or a shift needs a URDF")
    reach, finger, palm = gripper.stroke[0].reach, [], []
    for start, end, half_width, half_span, growth, _ in gripper.sections:
        heights = (max(reach - end, 0), reach - start)
        if start < gripper.finger_length:
            finger.append(_corners((0, half_span), half_width, heights))
        elif start < reach:
            widest = half_span + growth * gripper.max_opening
            palm.append(_corners((-widest, widest), half_width, heights))
    links = [Link("palm", None, Joint("root"), tuple(palm), PALM_MASS)]
    for name, side, mimics in ((gripper.joint, 1, None), (f"{gripper.joint}_opposite", -1, (gripper.joint, 1.0))):
        joint = Joint(
            name,
            "prismatic",
            np.eye(4),
            np.array([side, 0.0, 0.0]),
            (0, gripper.max_opening / 2),
            FINGER_SPEED,
            mimics=mimics,
        )
        links.append(Link(f"{name}_link", "palm", joint, tuple(part * [side, 1, 1] for part in finger), FINGER_MASS))
    return Model(tuple(links))


def _corners(x: tuple[float, float], half_width: float, z: tuple[float, float]) -> Array:
    return np.array(list(product(x, (-half_width, half_width), z)))
