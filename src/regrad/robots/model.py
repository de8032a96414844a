"""A tree of links, read from URDF."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
import yourdfpy
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from regrad.core.arrays import Array, Pose, unit
from regrad.core.errors import InputError
from regrad.core.poses import make_pose

CYLINDER_SIDES = 24


@dataclass(frozen=True, eq=False)
class Joint:
    name: str
    kind: str = "fixed"
    """fixed, revolute or prismatic."""
    T_parent_joint: Pose = field(default_factory=lambda: np.eye(4))
    axis: Array = field(default_factory=lambda: np.array([1.0, 0.0, 0.0]))
    limits: tuple[float, float] = (0.0, 0.0)
    max_speed: float = 0.0
    max_effort: float = 0.0
    mimics: tuple[str, float] | None = None
    """The joint that this one follows, and the ratio."""

    def motion(self, position: float) -> Pose:
        if self.kind == "revolute":
            return make_pose(rotation=Rotation.from_rotvec(self.axis * position).as_matrix())
        return make_pose(self.axis * position)


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    parent: str | None
    joint: Joint
    shapes: tuple[Array, ...] = ()
    """The vertices of convex solids, in the link's frame."""
    mass: float = 0.0


@dataclass(frozen=True, eq=False)
class Model:
    links: tuple[Link, ...]
    """Parents come before their children."""

    @classmethod
    def from_urdf(cls, path: Path) -> "Model":
        robot = read_urdf(path)
        links = {link.name: link for link in robot.links}
        children = {joint.child for joint in robot.joints}
        ordered = [_link(link, None, path) for name, link in links.items() if name not in children]
        if len(ordered) != 1:
            raise InputError(f"{path} must have exactly one root link")
        for parent in ordered:  # grows as it goes
            ordered += [_link(links[j.child], j, path) for j in robot.joints if j.parent == parent.name]
        return cls(tuple(ordered))

    @property
    def driven_joints(self) -> list[Joint]:
        return [link.joint for link in self.links if link.joint.kind != "fixed" and link.joint.mimics is None]

    def with_tool(self, tool: "Model", on: str, T_link_tool: Pose) -> "Model":
        root = replace(tool.links[0], parent=on, joint=Joint("tool_mount", T_parent_joint=T_link_tool))
        return Model((*self.links, root, *tool.links[1:]))

    def link_poses(self, positions: Mapping[str, float]) -> dict[str, Pose]:
        """Each link's pose in the root. Joints that are not named stand at zero."""
        poses: dict[str, Pose] = {}
        for link in self.links:
            leader, ratio = link.joint.mimics or (link.joint.name, 1.0)
            T_parent_link = link.joint.T_parent_joint @ link.joint.motion(ratio * positions.get(leader, 0.0))
            poses[link.name] = poses[link.parent] @ T_parent_link if link.parent else T_parent_link
        return poses


def hull_triangles(points: Array) -> Array:
    """(F, 3, 3) a convex solid's surface, wound counter-clockwise from outside."""
    hull = ConvexHull(points)
    triangles = points[hull.simplices]
    is_inverted = np.sum(trimesh.triangles.cross(triangles) * hull.equations[:, :3], axis=1) < 0
    triangles[is_inverted] = triangles[is_inverted, ::-1]
    return np.asarray(triangles)


def read_urdf(path: Path) -> Any:
    try:
        return yourdfpy.URDF.load(str(path), load_meshes=False, build_scene_graph=False).robot
    except Exception as error:  # the parser lets any error through
        raise InputError(f"cannot read {path} as URDF: {error}") from error


def shape_meshes(element: Any, urdf: Path) -> list[trimesh.Trimesh]:
    """The geometry of a URDF's visual or collision element, in its link's frame."""
    geometry = element.geometry
    if geometry.box:
        meshes = [trimesh.creation.box(geometry.box.size)]
    elif geometry.cylinder:
        meshes = [trimesh.creation.cylinder(geometry.cylinder.radius, geometry.cylinder.length, CYLINDER_SIDES)]
    elif geometry.sphere:
        meshes = [trimesh.creation.icosphere(1, geometry.sphere.radius)]
    else:
        path = Path(yourdfpy.filename_handler_magic(geometry.mesh.filename, dir=str(urdf.parent)))
        if not path.is_file():
            raise InputError(f"{urdf} names the mesh {geometry.mesh.filename}, which does not exist")
        meshes = trimesh.load_scene(path, split_objects=True, group_material=False).dump()
        if geometry.mesh.scale is not None:
            meshes = [mesh.apply_scale(geometry.mesh.scale) for mesh in meshes]
    return meshes if element.origin is None else [mesh.apply_transform(element.origin) for mesh in meshes]


def _link(link: Any, joint: Any, path: Path) -> Link:
    shapes = tuple(np.array(mesh.vertices) for element in link.collisions for mesh in shape_meshes(element, path))
    mass = link.inertial.mass if link.inertial else 0.0
    if joint is None:
        return Link(link.name, None, Joint("root"), shapes, mass)
    return Link(link.name, joint.parent, _joint(joint, path), shapes, mass)


def _joint(joint: Any, path: Path) -> Joint:
    origin = np.eye(4) if joint.origin is None else joint.origin
    if joint.type == "fixed":
        return Joint(joint.name, T_parent_joint=origin)
    limit = joint.limit
    if joint.type not in ("revolute", "continuous", "prismatic") or not (limit and limit.velocity):
        raise InputError(f"{path}: {joint.name} must be fixed, or revolute or prismatic with a speed limit")
    kind, limits = joint.type, (limit.lower or 0.0, limit.upper or 0.0)
    if kind == "continuous":  # its cables are not
        kind, limits = "revolute", (-2 * np.pi, 2 * np.pi)
    mimics = (joint.mimic.joint, joint.mimic.multiplier) if joint.mimic else None
    return Joint(joint.name, kind, origin, unit(joint.axis), limits, limit.velocity, limit.effort or 0.0, mimics)
