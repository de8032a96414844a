"""A robot's links, written as URDF."""

import warnings
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import trimesh
from scipy.spatial.transform import Rotation

from regrad.core.arrays import Array
from regrad.robots.model import Link
from regrad.robots.robot import Robot

ROBOT_NAME = "regrad"
GREY = "0.7 0.72 0.75 1"


def to_urdf(robot: Robot, mesh_folder: Path) -> str:
    """The arm, the hand and a wrist camera as one tree. The text names meshes that are written to the folder."""
    mesh_folder.mkdir(parents=True, exist_ok=True)
    root = Element("robot", name=ROBOT_NAME)
    SubElement(SubElement(root, "material", name="grey"), "color", rgba=GREY)
    for number, link in enumerate(robot.model.links):
        root.append(_link(link, mesh_folder.resolve() / f"link_{number}.stl"))  # a link's name may hold a slash
        if link.parent:
            root.append(_joint(link, link.parent))
    indent(root)
    return tostring(root, encoding="unicode")


def _link(link: Link, mesh: Path) -> Element:
    element = Element("link", name=link.name)
    if link.shapes:
        trimesh.util.concatenate([trimesh.convex.convex_hull(shape) for shape in link.shapes]).export(mesh)
        visual, collision = SubElement(element, "visual"), SubElement(element, "collision")
        for use in (visual, collision):
            SubElement(SubElement(use, "geometry"), "mesh", filename=f"file://{mesh}")
        SubElement(visual, "material", name="grey")
    return element


def _joint(link: Link, parent: str) -> Element:
    joint = link.joint
    element = Element("joint", name=joint.name, type=joint.kind)
    SubElement(element, "parent", link=parent)
    SubElement(element, "child", link=link.name)
    with warnings.catch_warnings(action="ignore"):  # at gimbal lock the angles are not unique, but they are right
        rpy = Rotation.from_matrix(joint.T_parent_joint[:3, :3]).as_euler("xyz")
    SubElement(element, "origin", xyz=_numbers(joint.T_parent_joint[:3, 3]), rpy=_numbers(rpy))
    if joint.kind != "fixed":
        SubElement(element, "axis", xyz=_numbers(joint.axis))
        lower, upper, velocity, effort = map(str, (*joint.limits, joint.max_speed, joint.max_effort))
        SubElement(element, "limit", lower=lower, upper=upper, velocity=velocity, effort=effort)
    if joint.mimics:
        SubElement(element, "mimic", joint=joint.mimics[0], multiplier=str(joint.mimics[1]))
    return element


def _numbers(vector: Array) -> str:
    return " ".join(map(str, vector.tolist()))
